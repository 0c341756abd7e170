import { setNonce } from "get-nonce";
import { GraphiQL } from "graphiql";
import { createRoot } from "react-dom/client";
import "graphiql/style.css";
import "./page.css";

const { nonce, examples } = JSON.parse(document.getElementById("settings").textContent);
setNonce(nonce);

async function fetcher(params, options) {
  const headers = new Headers({ accept: "application/json", "content-type": "application/json" });
  for (const [name, value] of Object.entries(options?.headers ?? {})) headers.set(name, value);
  const reply = await fetch("graphql", { method: "POST", headers, body: JSON.stringify(params) });
  return reply.json();
}

// Different schemas take turns at one address, so each set of examples keeps its own tabs and history.
const hash = [...JSON.stringify(examples)].reduce((h, c) => (Math.imul(h, 31) + c.codePointAt(0)) >>> 0, 0);
const prefix = `riffle-${hash}:`;
const ownKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(prefix));
const storage = {
  getItem: (key) => localStorage.getItem(prefix + key),
  setItem: (key, value) => localStorage.setItem(prefix + key, value),
  removeItem: (key) => localStorage.removeItem(prefix + key),
  clear: () => ownKeys().forEach((key) => localStorage.removeItem(key)),
  get length() {
    return ownKeys().length;
  },
};

createRoot(document.getElementById("graphiql")).render(
  <GraphiQL
    fetcher={fetcher}
    storage={storage}
    defaultTabs={examples?.length ? examples : undefined}
    defaultEditorToolsVisibility={examples?.some((example) => example.variables) ? "variables" : false}
  >
    <GraphiQL.Logo>
      Riffle{" "}
      <a className="licences" href="graphiql/licenses.txt">
        GraphiQL licences
      </a>
    </GraphiQL.Logo>
  </GraphiQL>,
);
