import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient, FEED, loadMore } from "../clients/apollo.js";
import { watchRequests } from "../support/riffle.js";
import { amounts } from "../support/shop.js";
import { openShop, testWalks, walk } from "../support/walks.js";

async function open(t, url, filter, client = createClient(url)) {
  const variables = { filter };
  const feed = client.watchQuery({ query: FEED, variables });
  await new Promise((loaded) => {
    const subscription = feed.subscribe((result) => result.loading || loaded());
    t.after(() => subscription.unsubscribe());
  });
  assert.ifError(feed.getCurrentResult().error);
  const activity = () => client.readQuery({ query: FEED, variables }).activity;
  return {
    nodes: () => activity().edges.map((edge) => edge.node),
    hasNext: () => activity().pageInfo.hasNextPage,
    loadMore: () => loadMore(feed, activity().pageInfo),
  };
}

testWalks("Apollo Client", open);

test("Apollo Client sends its query once, and from then on a hash by GET", async (t) => {
  const shop = await openShop(t);
  const requests = watchRequests(t);
  assert.deepEqual(amounts(await walk(await open(t, shop.url))), amounts(shop.rows()));
  const sent = requests().map(({ method, url, body }) => `${method} ${body?.includes("query Feed") || url.searchParams.has("query") ? "text" : "hash"}`);
  assert.deepEqual(sent, ["GET hash", "POST text", ...Array(6).fill("GET hash")]);
});

test("Apollo Client keeps a list for each filter", async (t) => {
  const shop = await openShop(t);
  const client = createClient(shop.url);
  const all = await open(t, shop.url, undefined, client);
  const refunds = await open(t, shop.url, { kinds: ["REFUND"] }, client);
  assert.deepEqual(amounts(await walk(refunds, all.loadMore)), amounts(shop.rows().filter((row) => row.type === "Refund")));
  assert.deepEqual(amounts(await walk(all)), amounts(shop.rows()));
});
