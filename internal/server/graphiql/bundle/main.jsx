import { useSchemaStore } from "@graphiql/react";
import { setNonce } from "get-nonce";
import { GraphiQL } from "graphiql";
import { useEffect } from "react";
import { createRoot } from "react-dom/client";
import "graphiql/style.css";
import "./page.css";
import { ExplainButton, Explanation } from "./explanation.jsx";
import { fetcher } from "./fetcher.js";
import { Pager } from "./pager.jsx";
import { openTabs, storage } from "./storage.js";

const { nonce, examples, explain, watch } = JSON.parse(document.getElementById("settings").textContent);
setNonce(nonce);
openTabs(examples ?? []);

/** Fetches the schema again whenever the user comes back, as from saving it in an editor. */
function SchemaWatcher() {
  const { introspect } = useSchemaStore();
  useEffect(() => {
    window.addEventListener("focus", introspect);
    return () => window.removeEventListener("focus", introspect);
  }, [introspect]);
  return null;
}

createRoot(document.getElementById("graphiql")).render(
  <GraphiQL fetcher={fetcher} storage={storage} defaultEditorToolsVisibility="variables">
    <GraphiQL.Logo>
      Riffle{" "}
      <a className="licences" href="graphiql/licenses.txt">
        GraphiQL licences
      </a>
    </GraphiQL.Logo>
    <GraphiQL.Footer>
      <div className="actions">
        <Pager />
        {explain && <ExplainButton />}
      </div>
      <Explanation />
      {watch && <SchemaWatcher />}
    </GraphiQL.Footer>
  </GraphiQL>,
);
