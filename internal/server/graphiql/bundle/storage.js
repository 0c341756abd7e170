// Keeps the user's tabs and history in the browser, whatever schema the address serves today.

const prefix = "riffle:";
const keysUnder = (start) => Object.keys(localStorage).filter((key) => key.startsWith(start));

export const storage = {
  getItem: (key) => localStorage.getItem(prefix + key),
  setItem: (key, value) => localStorage.setItem(prefix + key, value),
  removeItem: (key) => localStorage.removeItem(prefix + key),
  clear: () => keysUnder(prefix).forEach((key) => localStorage.removeItem(key)),
  get length() {
    return keysUnder(prefix).length;
  },
};

function read(key) {
  try {
    return JSON.parse(storage.getItem(key));
  } catch {
    return null;
  }
}

/** Takes over what an earlier release kept, under a hash of its examples. */
function adoptOldStorage() {
  const old = Object.keys(localStorage).map((key) => key.match(/^(riffle-\d+:)graphiql:tabState$/)?.[1]).find(Boolean);
  if (!old || storage.length > 0) return;
  for (const key of keysUnder(old)) storage.setItem(key.slice(old.length), localStorage.getItem(key));
}

const nameOf = ({ query }) => query.match(/^(?:query|mutation|subscription) (\w+)/m)?.[1] ?? null;

function tabOf(example) {
  const name = nameOf(example);
  const id = Math.random().toString(36).slice(2);
  return { id, title: name ?? "<untitled>", operationName: name, query: example.query, variables: example.variables ?? "", headers: null, response: null };
}

/**
 * Prepares the tabs that GraphiQL opens on. A tab that the user wrote or changed always stays. One that is still as
 * the server offered it follows the server: it is renewed, or goes with its example. An example is offered only once.
 */
export function openTabs(examples) {
  adoptOldStorage();
  const offered = read("examples") ?? [];
  const stored = read("graphiql:tabState");
  const before = Array.isArray(stored?.tabs) ? stored.tabs : [];
  const named = (list, example) => list.find((other) => nameOf(other) === nameOf(example));

  const kept = before.flatMap((tab) => {
    const untouched = offered.find((example) => example.query === tab.query);
    if (!untouched) return [tab];
    const current = named(examples, untouched);
    return current ? [{ ...tab, query: current.query }] : [];
  });
  const added = examples.filter((example) => before.length === 0 || !named(offered, example)).map(tabOf);
  const tabs = [...kept, ...added];
  storage.setItem("examples", JSON.stringify(examples));
  if (tabs.length === 0) {
    for (const key of ["tabState", "query", "variables"]) storage.removeItem(`graphiql:${key}`);
    return;
  }

  // If all of the examples are new, so is the API, and the last tab is unlikely to run on it.
  const last = tabs.findIndex((tab) => tab.id === before[stored?.activeTabIndex]?.id);
  const activeTabIndex = added.length > 0 && added.length === examples.length ? kept.length : Math.max(last, 0);
  storage.setItem("graphiql:tabState", JSON.stringify({ tabs, activeTabIndex }));
  // GraphiQL fills its editors from these keys, and opens one more tab if no tab matches them.
  for (const key of ["query", "variables", "headers"]) storage.setItem(`graphiql:${key}`, tabs[activeTabIndex][key] ?? "");
}
