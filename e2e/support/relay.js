// Builds the Relay application in clients/relay as a bundler would, and renders its hooks.
import { cpSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { transformFileSync } from "@babel/core";
import { Window } from "happy-dom";
import { createElement, Suspense, useEffect } from "react";
import { createRoot } from "react-dom/client";
import relay from "react-relay";
import { e2e, scratch, tool } from "./riffle.js";

globalThis.window = new Window();

/** Runs relay-compiler and Relay's Babel plugin on some modules, and returns their exports and folder. */
export function compile(schema, names, config) {
  const top = scratch();
  const folder = join(top, "relay");
  cpSync(join(e2e, "clients/live.js"), join(top, "live.js"));
  writeFileSync(join(top, "package.json"), '{"type": "commonjs"}');
  const source = join(e2e, "clients/relay");
  const modules = ["environment.js", ...names];
  for (const name of modules) cpSync(join(source, name), join(folder, name));
  const files = {
    "public.graphql": schema,
    "relay.config.json": JSON.stringify({ ...JSON.parse(readFileSync(join(source, "relay.config.json"))), ...config }),
    "operations.json": "{}",
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  tool("relay-compiler", ["relay.config.json"], folder);
  for (const file of globSync(join(top, "**/*.js"))) {
    const plugins = ["babel-plugin-relay", "@babel/plugin-transform-modules-commonjs"];
    writeFileSync(file, transformFileSync(file, { cwd: e2e, plugins }).code);
  }
  const require = createRequire(import.meta.url);
  return Object.assign({ folder }, ...modules.map((name) => require(join(folder, name))));
}

/**
 * Renders a hook in React. `current` is what it last returned, and `after(action)` waits for the
 * first render after an action in which nothing is loading and the data is new.
 */
export async function render(t, environment, useHook) {
  let waiting;
  const hook = {
    after: (action) =>
      new Promise((resolve, reject) => {
        waiting = { resolve, reject, data: hook.current?.data };
        action();
      }),
  };
  function Component() {
    const current = useHook();
    useEffect(() => {
      hook.current = current;
      if (current.data !== waiting.data && !current.isLoadingNext && !current.isLoadingPrevious) waiting.resolve();
    });
  }
  const root = createRoot(window.document.createElement("div"), { onUncaughtError: (error) => waiting.reject(error) });
  t.after(() => root.unmount());
  const page = createElement(Suspense, null, createElement(Component));
  await hook.after(() => root.render(createElement(relay.RelayEnvironmentProvider, { environment }, page)));
  return hook;
}
