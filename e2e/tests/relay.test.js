import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compile, render } from "../support/relay.js";
import { ask, introspect, post, riffle, start, watchRequests } from "../support/riffle.js";
import { amounts, schemaFile } from "../support/shop.js";
import { openShop, testWalks, walk } from "../support/walks.js";

const schema = riffle("schema", "--schema", schemaFile);
const app = compile(schema, ["Feed.js", "Customer.js"]);

const feedOf = (hook, ...size) => ({
  nodes: () => hook.current.data.activity.edges.map((edge) => edge.node),
  hasNext: () => hook.current.hasNext,
  loadMore: () => hook.after(() => hook.current.loadNext(...size)),
});

const open = async (t, url, filter, { createEnvironment, useFeed } = app) =>
  feedOf(await render(t, createEnvironment(url), () => useFeed({ filter })));

testWalks("Relay", open);

test("Relay loads previous and next pages from the middle of the feed", async (t) => {
  const shop = await openShop(t);
  const hook = await render(t, app.createEnvironment(shop.url), () => app.useFeed({ seek: "2025-01-01T00:22:00Z" }));
  const feed = feedOf(hook);
  assert.deepEqual(amounts(feed.nodes()), amounts(shop.rows().filter((row) => row.minute <= 22).slice(0, 20)));
  await walk({ ...feed, hasNext: () => hook.current.hasPrevious, loadMore: () => hook.after(hook.current.loadPrevious) });
  assert.deepEqual(amounts(await walk(feed)), amounts(shop.rows()));
});

test("Relay pages and refetches a nested connection through node", async (t) => {
  const shop = await openShop(t);
  const hook = await render(t, app.createEnvironment(shop.url), () => app.useCustomer({ number: "2" }));
  const requests = watchRequests(t);
  const feed = feedOf(hook, 7);
  const rows = shop.rows().filter((row) => row.customer === 2);
  assert.deepEqual(amounts(await walk(feed)), amounts(rows));

  await hook.after(() => hook.current.refetch({ filter: { kinds: ["DISPUTE"] } }));
  assert.deepEqual(amounts(await walk(feed)), amounts(rows.filter((row) => row.type === "Dispute")));
  assert.equal(hook.current.data.name, "Blue");
  assert.deepEqual(requests().map(({ body }) => body.includes("node(id: $id)")), Array(6).fill(true));
});

test("Relay prepends a mutation's edge, whose cursor is the one that the feed gives", async (t) => {
  const demo = await start(["demo"]);
  t.after(demo.stop);
  const { createEnvironment, useFeed, usePlaceOrder } = compile(await introspect(demo.url), ["Feed.js", "PlaceOrder.js"]);
  const hook = await render(t, createEnvironment(demo.url), () => ({ ...useFeed({}), place: usePlaceOrder()[0] }));
  const { data, place } = hook.current;
  const { promise, resolve, reject } = Promise.withResolvers();
  const variables = { customer: "42", amountCents: 1250, connections: [data.activity.__id] };
  const [, { placeOrder }] = await Promise.all([hook.after(() => place({ variables, onCompleted: resolve, onError: reject })), promise]);
  const feed = feedOf(hook);
  await feed.loadMore();

  const { activity } = await ask(demo.url, "{ activity(first: 41) { edges { cursor node { id } } } }");
  assert.equal(feed.nodes()[0].amountCents, 1250);
  assert.deepEqual(feed.nodes().map((node) => node.id), activity.edges.map((edge) => edge.node.id));
  assert.equal(placeOrder.edge.cursor, activity.edges[0].cursor);
});

test("Relay's persisted operations are an allow-list", async (t) => {
  const persisted = compile(schema, ["Feed.js"], { persistConfig: { file: "operations.json", algorithm: "MD5" } });
  const shop = await openShop(t, readFileSync(schemaFile, "utf8"), "--operations", join(persisted.folder, "operations.json"));
  const requests = watchRequests(t);
  assert.deepEqual(amounts(await walk(await open(t, shop.url, undefined, persisted))), amounts(shop.rows()));
  assert.deepEqual(requests().map(({ body }) => JSON.parse(body).query), Array(7).fill(null));
  const other = await post(shop.url, "{ activity { totalCount } }");
  assert.deepEqual([other.data, other.errors.length], [undefined, 1]);
});
