// Runs the riffle binary, and talks to it without a GraphQL client.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { buildClientSchema, getIntrospectionQuery, printSchema } from "graphql";

export const e2e = join(import.meta.dirname, "..");
export const root = join(e2e, "..");
export const binary = resolve(process.env.RIFFLE || join(e2e, ".build/riffle"));
export const jwtSecret = "a secret for tokens, in tests only";

// The caller's own RIFFLE_* and OTEL_* settings stay out.
const env = { RIFFLE_CURSOR_KEYS: "a secret for the cursors of these tests", RIFFLE_JWT_SECRET: jwtSecret };

/** Makes a folder that lasts as long as this process. Code in it can import the packages. */
export function scratch() {
  mkdirSync(join(e2e, ".build"), { recursive: true });
  const folder = mkdtempSync(join(e2e, ".build/run-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs a command of riffle to its end, and returns what it printed. */
export const riffle = (...args) => execFileSync(binary, args, { cwd: e2e, env, encoding: "utf8" });

/** Runs the program of an installed package. */
export function tool(name, args, cwd) {
  try {
    return execFileSync(join(e2e, "node_modules/.bin", name), args, { cwd, encoding: "utf8", stdio: "pipe" });
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/** Starts `riffle demo` or `riffle serve`, and waits until it listens. */
export async function start(args, address = "127.0.0.1:0") {
  const options = { cwd: e2e, env, stdio: ["ignore", "ignore", "pipe"] };
  const child = spawn(binary, [...args, "--listen", address, "--log-format", "json"], options);
  const closed = once(child, "close");
  const stop = () => (child.kill("SIGKILL"), closed);
  process.on("exit", stop);
  const log = [];
  const url = await new Promise((listening, failed) => {
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      if (line.includes('"msg":"listening"')) listening(JSON.parse(line).graphql);
    });
    closed.then(() => failed(new Error(`riffle ${args[0]} stopped:\n${log.join("\n")}`)), failed);
  });
  const drain = () => (child.kill("SIGTERM"), closed);
  return { url, drain, stop: () => (process.off("exit", stop), stop()) };
}

/** Returns the whole reply to an operation. */
export async function post(url, query, variables, headers) {
  const reply = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify({ query, variables }),
  });
  return reply.json();
}

/** Returns the data of an operation that must succeed. */
export async function ask(...request) {
  const { data, errors } = await post(...request);
  assert.equal(errors, undefined, JSON.stringify(errors));
  return data;
}

/** Returns a running server's schema as SDL. */
export const introspect = async (url) => printSchema(buildClientSchema(await ask(url, getIntrospectionQuery())));

/** Records the requests that the clients send during a test, and lets them through. */
export function watchRequests(t) {
  const { mock } = t.mock.method(globalThis, "fetch");
  return () => mock.calls.map(({ arguments: [url, options] }) => ({ method: "GET", ...options, url: new URL(url) }));
}
