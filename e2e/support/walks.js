// What every client must do. `open(t, url, filter)` loads the first page of the feed, and returns
// `{ nodes(), hasNext(), loadMore() }`, which show what the client's own cache holds.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ask, start } from "./riffle.js";
import { amounts, newestFirst, schemaFile, Shop } from "./shop.js";

export async function walk(feed, between = () => {}) {
  for (let pages = 1; feed.hasNext(); pages++) {
    assert.ok(pages < 50, "the walk does not end");
    await between();
    await feed.loadMore();
  }
  return feed.nodes();
}

export async function openShop(t, ...options) {
  const shop = await Shop.open(...options);
  t.after(() => shop.close());
  return shop;
}

export function testWalks(client, open) {
  test(`${client} walks a merged feed during inserts and deletes, and has every row once`, async (t) => {
    const shop = await openShop(t);
    const expected = new Set(shop.rows());
    const feed = await open(t, shop.url);
    const nodes = await walk(feed, () => {
      shop.insert(50); // behind the cursor, where an offset would slip
      expected.add(shop.insert(5));
      shop.delete(feed.nodes().at(-1).amountCents); // the cursor's own row
      expected.delete(shop.delete(shop.rows().findLast((row) => row.minute >= 10).amountCents));
    });
    assert.deepEqual(amounts(nodes), amounts(newestFirst([...expected])));
  });

  test(`${client} walks the demo's filtered feed during mutations`, async (t) => {
    const demo = await start(["demo"]);
    t.after(demo.stop);
    const filter = { since: new Date(Date.now() - 8 * 3600_000).toISOString() };
    const query = `query ($filter: ActivityFilter) { activity(first: 100, filter: $filter) { nodes { id __typename } pageInfo { hasNextPage } } }`;
    const { activity } = await ask(demo.url, query, { filter });
    assert.equal(activity.pageInfo.hasNextPage, false);
    assert.equal(new Set(activity.nodes.map((node) => node.__typename)).size, 3);

    const feed = await open(t, demo.url, filter);
    const nodes = await walk(feed, () => ask(demo.url, "mutation { placeOrder(customer: 1, amountCents: 1) { order { id } } }"));
    assert.deepEqual(nodes.map((node) => node.id), activity.nodes.map((node) => node.id));
  });

  test(`${client} starts again after CURSOR_MISMATCH`, async (t) => {
    const shop = await openShop(t);
    const feed = await open(t, shop.url);
    await feed.loadMore();
    assert.deepEqual(amounts(feed.nodes()), amounts(shop.rows().slice(0, 40)));

    await shop.deploy(readFileSync(schemaFile, "utf8").replaceAll("direction: DESC", "direction: ASC"));
    await feed.loadMore();
    const oldestFirst = amounts(shop.rows()).reverse();
    assert.deepEqual(amounts(feed.nodes()), oldestFirst.slice(0, 20));
    assert.deepEqual(amounts(await walk(feed)), oldestFirst);
    const metrics = await (await fetch(new URL("/metrics", shop.url))).text();
    assert.match(metrics, /^riffle_request_errors_total\{code="CURSOR_MISMATCH"\} 1$/m);
  });
}
