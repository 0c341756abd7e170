// Sends GraphiQL's operations to the server.
import { getOperationAST, parse } from "graphql";
import { createClient } from "graphql-sse";
import { explanations } from "./explanation.jsx";

/** Returns the operation that is to run, or null. GraphiQL's name for it lags behind an edit or a change of tab. */
export function operationOf(document, name) {
  return getOperationAST(document, name) ?? getOperationAST(document);
}

/** Returns the syntax tree of a query, or null if it has a mistake. */
export function tryParse(query) {
  try {
    return parse(query);
  } catch {
    return null;
  }
}

/** Sends a query or a mutation, and returns its reply. */
export async function post(params, ownHeaders) {
  const headers = new Headers({ accept: "application/json", "content-type": "application/json" });
  for (const [name, value] of Object.entries(ownHeaders ?? {})) headers.set(name, value);
  const reply = await fetch("graphql", { method: "POST", headers, body: JSON.stringify(params) });
  return reply.json();
}

/** Subscribes by server-sent events, which can carry the headers that the user has written. */
function subscribe(params, headers) {
  const client = createClient({ url: "graphql", headers, retryAttempts: 0 });
  const start = ({ next, error, complete }) => {
    async function fail(cause) {
      const refusal = await cause.response?.json().catch(() => null);
      if (!refusal) return error(cause);
      next(refusal);
      complete();
    }
    return { unsubscribe: client.subscribe(params, { next, complete, error: fail }) };
  };
  return { subscribe: start };
}

export async function fetcher(given, options) {
  const document = tryParse(given.query);
  const operation = document && operationOf(document, given.operationName);
  const params = operation ? { ...given, operationName: operation.name?.value } : given;
  if (params.operationName === "IntrospectionQuery") return post(params, options?.headers);
  explanations.set({ report: null });
  if (operation?.operation === "subscription") return subscribe(params, options?.headers);
  if (!explanations.get().isOn) return post(params, options?.headers);

  const { extensions: { explain = null, ...others } = {}, ...reply } = await post({ ...params, extensions: { explain: true } }, options?.headers);
  explanations.set({ report: explain });
  return Object.keys(others).length > 0 ? { ...reply, extensions: others } : reply;
}
