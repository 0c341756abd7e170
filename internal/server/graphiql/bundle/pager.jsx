// The buttons that turn the pages of the open query.
import { Button, useEditorContext, useExecutionContext, useSchemaStore } from "@graphiql/react";
import { useMemo, useState } from "react";
import { post } from "./fetcher.js";
import { connectionsOf, pageOf, takes, turn, withPageInfo } from "./paging.js";

/** Returns the value of some JSON, {} if there is none, or null if it has a mistake. */
function readJSON(text) {
  try {
    return JSON.parse(text?.trim() || "{}");
  } catch {
    return null;
  }
}

/** Changes an editor's text in a way that can be undone, and leaves it scrolled where it was. */
function rewrite(editor, text) {
  if (editor.getValue() === text) return;
  const { left, top } = editor.getScrollInfo();
  editor.setValue(text);
  editor.scrollTo(left, top);
}

const nameOf = (connection) => connection.path.join(".");
const needs = { next: { cursor: "endCursor", more: "hasNextPage" }, previous: { cursor: "startCursor", more: "hasPreviousPage" } };

export function Pager() {
  const { tabs, activeTabIndex, queryEditor, variableEditor, headerEditor } = useEditorContext({ nonNull: true });
  const { run, isFetching } = useExecutionContext({ nonNull: true });
  const { schema } = useSchemaStore();
  const [chosenName, choose] = useState(null);
  const [isTurning, setTurning] = useState(false);
  const { query, operationName, response } = tabs[activeTabIndex] ?? {};
  const connections = useMemo(() => connectionsOf({ query: query ?? "", operationName, schema }), [query, operationName, schema]);
  const reply = useMemo(() => readJSON(response), [response]);
  const pick = (among) => among.find((connection) => nameOf(connection) === chosenName) ?? among[0];
  const chosen = pick(connections);

  async function go(direction) {
    // The tab's copy of the query lags behind the editor.
    const connectionIn = (text) => pick(connectionsOf({ query: text, operationName: queryEditor.operationName, schema }));
    let text = queryEditor.getValue();
    let connection = connectionIn(text);
    const variables = readJSON(variableEditor.getValue());
    const headers = readJSON(headerEditor?.getValue());
    if (!connection || !variables || !headers) return run(); // which shows the mistake

    let page = pageOf(connection, reply);
    const need = needs[direction];
    if (need) {
      text = withPageInfo(text, connection);
      connection = connectionIn(text);
      if (!page[need.cursor] || page[need.more] === undefined) {
        page = pageOf(connection, await post({ query: text, variables, operationName: connection.operation.name?.value }, headers));
      }
    }
    const isAtEnd = need && (!page[need.cursor] || page[need.more] === false);
    const turned = isAtEnd ? { query: text, variables } : turn(text, variables, connection, direction, page);
    rewrite(queryEditor, turned.query);
    if (Object.keys(turned.variables).length > 0) rewrite(variableEditor, JSON.stringify(turned.variables, null, 2));
    return run();
  }

  function button(direction, label, isPossible) {
    const onClick = () => {
      setTurning(true);
      go(direction).catch(run).finally(() => setTurning(false)); // if the server is away, running says so
    };
    return (
      <Button type="button" disabled={!isPossible || isFetching || isTurning} onClick={onClick}>
        {label}
      </Button>
    );
  }

  const page = chosen ? pageOf(chosen, reply) : {};
  const hasPage = chosen && reply?.data && page.size !== 0;
  return (
    <>
      {connections.length > 1 && (
        <select aria-label="List to page" value={nameOf(chosen)} onChange={(event) => choose(event.target.value)}>
          {connections.map((connection) => <option key={nameOf(connection)}>{nameOf(connection)}</option>)}
        </select>
      )}
      {button("first", "First page", chosen && takes(chosen, "first"))}
      {button("previous", "Previous page", hasPage && takes(chosen, "before") && takes(chosen, "last") && page.hasPreviousPage !== false)}
      {button("next", "Next page", hasPage && takes(chosen, "after") && page.hasNextPage !== false)}
    </>
  );
}
