// Shows what the last operation cost, on a server that explains.
import { Button, useEditorContext, useExecutionContext } from "@graphiql/react";
import { useEffect, useSyncExternalStore } from "react";
import { operationOf, tryParse } from "./fetcher.js";

let state = { isOn: false, report: null };
const listeners = new Set();

/** Whether to ask for explanations, and the last one. The fetcher shares it with the components. */
export const explanations = {
  get: () => state,
  set(changes) {
    state = { ...state, ...changes };
    listeners.forEach((listener) => listener());
  },
  subscribe(listener) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  },
};

const useExplanations = () => useSyncExternalStore(explanations.subscribe, explanations.get);

export function ExplainButton() {
  const { isOn } = useExplanations();
  const { queryEditor } = useEditorContext({ nonNull: true });
  const { run, isSubscribed } = useExecutionContext({ nonNull: true });
  function toggle() {
    explanations.set({ isOn: !isOn, report: null });
    const document = tryParse(queryEditor.getValue());
    // A mutation waits to be run on purpose.
    if (!isOn && !isSubscribed && document && operationOf(document, queryEditor.operationName)?.operation === "query") run();
  }
  return (
    <Button type="button" className="explain" aria-pressed={isOn} onClick={toggle}>
      Explain
    </Button>
  );
}

export function Explanation() {
  const { isOn, report } = useExplanations();
  const { tabs, activeTabIndex } = useEditorContext({ nonNull: true });
  const tab = tabs[activeTabIndex]?.id;
  useEffect(() => explanations.set({ report: null }), [tab]);
  if (!isOn) return null;
  return (
    <section className="explanation" aria-label="Explanation">
      {!report && <p>Run a query to see its statements and what they cost.</p>}
      {report?.statements.length === 0 && <p>It read no source.</p>}
      {report?.statements.map((statement, i) => <Statement key={i} {...statement} />)}
      {report?.omitted > 0 && <p>{count(report.omitted)} more statements had no room here.</p>}
    </section>
  );
}

const count = (n) => n.toLocaleString("en");

function Statement({ path, source, table, sql, request, runs, indexes, examined, returned, milliseconds, warning, create }) {
  const figures = [
    runs > 1 && `${count(runs)} runs`,
    indexes && (indexes.length > 0 ? `index ${indexes.join(", ")}` : "no index"),
    examined !== null && `examined ${count(examined)}`,
    `returned ${count(returned)}`,
    milliseconds !== null && `${milliseconds.toFixed(2)} ms`,
  ];
  return (
    <div className="statement">
      <details>
        <summary>
          <b>{path}</b> from {source}.{table}
          <span className="figures">{figures.filter(Boolean).join(" · ")}</span>
        </summary>
        <pre>{sql ?? request}</pre>
      </details>
      {warning && <p className="warning">Warning: {warning}.</p>}
      {create && <pre className="remedy">{create}</pre>}
    </div>
  );
}
