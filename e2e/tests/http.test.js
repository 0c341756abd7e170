import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { get } from "node:http";
import { buffer } from "node:stream/consumers";
import { after, before, suite, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { auditServer } from "graphql-http";
import { links, pages } from "../clients/links.js";
import { ask, start } from "../support/riffle.js";
import { Shop } from "../support/shop.js";

const servers = {
  standalone: async () => {
    const shop = await Shop.open();
    return { url: shop.url, stop: () => shop.close(), since: "2025-01-01T00:20:00Z" };
  },
  demo: async () => ({ ...(await start(["demo"])), since: new Date(Date.now() - 7 * 3600_000).toISOString() }),
};

const both = `query ($first: Int, $after: String, $last: Int, $before: String, $since: DateTime) {
  activity(first: $first, after: $after, last: $last, before: $before, filter: { since: $since }) { nodes { id } }
}`;
const persisted = (query) => ({ persistedQuery: { version: 1, sha256Hash: createHash("sha256").update(query).digest("hex") } });
const ids = (data) => data.activity.nodes.map((node) => node.id);

for (const [name, open] of Object.entries(servers)) {
  suite(name, () => {
    let server, all;
    before(async () => {
      server = await open();
      all = ids(await ask(server.url, both, { first: 100, since: server.since }));
      assert.ok(all.length > 50 && all.length < 100, `${all.length} rows`);
    });
    after(() => server.stop());

    function urlOf(parameters) {
      const texts = Object.entries(parameters).map(([key, value]) => [key, key === "query" ? value : JSON.stringify(value)]);
      return `${server.url}?${new URLSearchParams(texts)}`;
    }

    test("passes the graphql-http audit", async (t) => {
      const results = await auditServer({ url: server.url });
      for (const level of ["MUST", "SHOULD", "MAY"]) {
        const audits = results.filter((result) => result.name.startsWith(level));
        assert.ok(audits.length > 0);
        t.diagnostic(`${level}: ${audits.filter((result) => result.status === "ok").length} of ${audits.length}`);
      }
      assert.deepEqual(results.filter((result) => result.status !== "ok").map((result) => `${result.name}: ${result.reason}`), []);
    });

    test("learns a persisted query by GET", async () => {
      const query = "{ activity(first: 3) { nodes { id } } }";
      const send = async (parameters) => (await fetch(urlOf({ extensions: persisted(query), ...parameters }))).json();
      assert.equal((await send()).errors[0].message, "PersistedQueryNotFound");
      assert.deepEqual(ids((await send({ query })).data), all.slice(0, 3));
      assert.deepEqual(ids((await send()).data), all.slice(0, 3));
    });

    test("compresses a large reply when asked", async () => {
      // Unlike fetch, node:http hands over the bytes as they came.
      async function raw(first, headers) {
        const [reply] = await once(get(urlOf({ query: `{ activity(first: ${first}) { nodes { id createdAt } } }` }), { headers }), "response");
        return { encoding: reply.headers["content-encoding"], vary: reply.headers.vary, body: await buffer(reply) };
      }
      const asked = { "accept-encoding": "gzip, deflate, br, zstd" };
      const [plain, packed, small] = [await raw(100), await raw(100, asked), await raw(1, asked)];
      assert.deepEqual([plain.encoding, packed.encoding, small.encoding], [undefined, "gzip", undefined]);
      assert.deepEqual(gunzipSync(packed.body), plain.body);
      assert.ok(packed.body.length < plain.body.length / 2);
      assert.match(packed.vary, /Accept-Encoding/);
    });

    test("a script follows next to the end", async () => {
      const query = "query ($after: String, $since: DateTime) { activity(first: 9, after: $after, filter: { since: $since }) { nodes { id } } }";
      const walked = await Array.fromAsync(pages(urlOf({ query, variables: { since: server.since } })), ids);
      assert.deepEqual(walked.flat(), all);
      assert.equal(walked.length, Math.ceil(all.length / 9));
    });

    test("a script follows prev to the start", async () => {
      const walked = await Array.fromAsync(pages(urlOf({ query: both, variables: { last: 9, since: server.since } }), "prev"), ids);
      assert.deepEqual(walked.reverse().flat(), all);
    });

    test("first, next and prev lead to one another, also for a persisted query", async () => {
      await fetch(urlOf({ query: both, extensions: persisted(both) }));
      let reply = await fetch(urlOf({ extensions: persisted(both), variables: { first: 9, since: server.since } }));
      for (const [rel, page] of [["next", 1], ["next", 2], ["prev", 1], ["prev", 0], ["next", 1], ["first", 0]]) {
        reply = await fetch(links(reply)[rel]);
        const { data, ...rest } = await reply.json();
        assert.deepEqual([ids(data), rest], [all.slice(page * 9, page * 9 + 9), {}], `${rel} to page ${page}`);
        assert.deepEqual(Object.keys(links(reply)), page ? ["first", "next", "prev"] : ["first", "next"]);
      }
    });
  });
}
