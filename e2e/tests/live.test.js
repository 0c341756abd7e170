import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { SignJWT } from "jose";
import * as apollo from "../clients/apollo.js";
import { addSubscriptions, keepCurrent } from "../clients/apollo-live.js";
import { events, socket } from "../clients/live.js";
import * as urql from "../clients/urql.js";
import { createClient, LIVE } from "../clients/urql-live.js";
import { compile, render } from "../support/relay.js";
import { jwtSecret, riffle } from "../support/riffle.js";
import { amounts, schemaFile, Shop } from "../support/shop.js";
import { walk } from "../support/walks.js";

const served = [readFileSync(schemaFile, "utf8"), "--live-interval", "50ms"];
const relay = compile(riffle("schema", "--schema", schemaFile), ["Feed.js", "LiveFeed.js"]);
const token = (lasts = "1h") => new SignJWT({}).setProtectedHeader({ alg: "HS256" }).setExpirationTime(lasts).sign(Buffer.from(jwtSecret));

// Each loads the first page of the feed and keeps it current. What it returns shows the client's own cache.
const clients = {
  async Relay(t, url, streams) {
    const hook = await render(t, relay.createEnvironment(url, relay.subscribeBy(streams)), () => {
      const feed = relay.useFeed({});
      relay.useLiveFeed(feed.data.activity.__id);
      return feed;
    });
    return {
      nodes: () => hook.current.data.activity.edges.map((edge) => edge.node),
      hasNext: () => hook.current.hasNext,
      loadMore: () => hook.after(() => hook.current.loadNext()),
    };
  },

  async "Apollo Client"(t, url, streams) {
    const client = apollo.createClient(url);
    addSubscriptions(client, streams);
    const feed = client.watchQuery({ query: apollo.FEED });
    await new Promise((loaded) => {
      const subscription = feed.subscribe((result) => result.loading || loaded());
      t.after(() => subscription.unsubscribe());
    });
    t.after(keepCurrent(feed, {}));
    const activity = () => client.readQuery({ query: apollo.FEED }).activity;
    return {
      nodes: () => activity().edges.map((edge) => edge.node),
      hasNext: () => activity().pageInfo.hasNextPage,
      loadMore: () => apollo.loadMore(feed, activity().pageInfo),
    };
  },

  async urql(t, url, streams) {
    const client = createClient(url, streams);
    await client.query(urql.FEED, {});
    t.after(client.subscription(LIVE, {}).subscribe(() => {}).unsubscribe);
    const activity = () => client.readQuery(urql.FEED, {}).data.activity;
    return {
      nodes: () => activity().edges.map((edge) => edge.node),
      hasNext: () => activity().pageInfo.hasNextPage,
      loadMore: () => urql.loadMore(client, {}, activity().pageInfo),
    };
  },
};

async function serve(t, connect, token) {
  const shop = await Shop.open(...served);
  const streams = connect(shop.url, token);
  t.after(async () => {
    await streams.dispose();
    await shop.close();
  });
  return { shop, streams };
}

async function until(actual, expected) {
  for (const end = Date.now() + 60_000; !isDeepStrictEqual(actual(), expected) && Date.now() < end; ) await sleep(20);
  assert.deepEqual(actual(), expected);
}

for (const [transport, connect] of Object.entries({ "graphql-ws": socket, "graphql-sse": events })) {
  for (const [name, open] of Object.entries(clients)) {
    test(`${name} with ${transport} keeps a paged list current through a reconnect`, async (t) => {
      const { shop, streams } = await serve(t, connect, token);
      const feed = await open(t, shop.url, streams);
      const shows = (rows) => until(() => amounts(feed.nodes()), amounts(shop.rows().slice(0, rows)));

      // Once a deletion has arrived, the first event has too.
      shop.delete(shop.rows()[0].amountCents);
      await shows(20);
      await feed.loadMore();
      await shows(40);
      shop.insert(60);
      await shows(41);
      shop.insert(33); // in the middle of the page
      await shows(42);
      shop.delete(shop.rows()[3].amountCents);
      await shows(41);
      await feed.loadMore();
      await shows(61);

      assert.deepEqual(await shop.drain(), [0, null]);
      for (let i = 0; i < 25; i++) shop.insert(61 + i);
      shop.delete(shop.rows()[30].amountCents);
      await shop.deploy(...served);
      await shows(20);
      shop.insert(100);
      await shows(21);
      assert.deepEqual(amounts(await walk(feed)), amounts(shop.rows()));
    });
  }

  test(`${transport} comes back with a fresh token when its own has expired`, async (t) => {
    let tokens = 0;
    const { streams } = await serve(t, connect, () => token(++tokens === 1 ? "3s" : "1h"));
    for await (const { data } of streams.iterate({ query: "subscription { activity { reset } }" })) {
      if (data?.activity.reset && tokens > 1) break;
    }
    assert.equal(tokens, 2);
  });
}
