import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient, FEED, loadMore } from "../clients/urql.js";
import { watchRequests } from "../support/riffle.js";
import { amounts } from "../support/shop.js";
import { openShop, testWalks, walk } from "../support/walks.js";

async function open(_t, url, filter) {
  const client = createClient(url);
  let activity;
  const show = (result) => {
    assert.ifError(result.error);
    activity = result.data.activity;
  };
  show(await client.query(FEED, { filter }));
  return {
    nodes: () => activity.edges.map((edge) => edge.node),
    hasNext: () => activity.pageInfo.hasNextPage,
    loadMore: async () => show(await loadMore(client, { filter }, activity.pageInfo)),
  };
}

testWalks("urql", open);

test("urql sends its query once, and from then on a hash by GET", async (t) => {
  const shop = await openShop(t);
  const requests = watchRequests(t);
  assert.deepEqual(amounts(await walk(await open(t, shop.url))), amounts(shop.rows()));
  const sent = requests().map(({ method, url }) => `${method} ${url.searchParams.has("query") ? "text" : "hash"}`);
  assert.deepEqual(sent, ["GET hash", "GET text", ...Array(6).fill("GET hash")]);
});
