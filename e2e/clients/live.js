import { createClient as overEvents } from "graphql-sse";
import { createClient as overSocket } from "graphql-ws";

// token is called for each connection, so one that has expired is replaced.
export const socket = (url, token) =>
  overSocket({
    url: url.replace(/^http/, "ws"),
    connectionParams: async () => ({ Authorization: `Bearer ${await token()}` }),
    retryAttempts: Infinity,
    shouldRetry: () => true,
    retryWait: pause,
  });

export const events = (url, token) =>
  overEvents({ url, headers: async () => ({ Authorization: `Bearer ${await token()}` }), retryAttempts: Infinity, retry: pause });

const pause = (retries) => new Promise((done) => setTimeout(done, Math.min(500 * 2 ** retries, 10_000) * (1 + Math.random())));

// The edges that stay behind the live page: those that were pushed off it, or loaded after it.
export function history(edges, { reset, order, removed }, idOf = (edge) => edge.node.id) {
  const gone = new Set([...order, ...removed]);
  return reset ? [] : edges.filter((edge) => !gone.has(idOf(edge)));
}

export function applyUpdate(list, update) {
  const rest = history(list.edges, update);
  return { ...list, edges: [...update.page.edges, ...rest], pageInfo: rest.length ? list.pageInfo : update.page.pageInfo };
}
