import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { composeServices } from "@apollo/composition";
import { ApolloServer } from "@apollo/server";
import * as disabled from "@apollo/server/plugin/disabled";
import { startStandaloneServer } from "@apollo/server/standalone";
import { parse } from "graphql";
import { SignJWT } from "jose";
import { accounts } from "../federation/accounts.js";
import { context, createGateway } from "../federation/gateway.js";
import { ask, e2e, jwtSecret, post, riffle } from "../support/riffle.js";
import { amounts, Shop } from "../support/shop.js";

for (const name of Object.keys(process.env)) if (name.startsWith("APOLLO_")) delete process.env[name];
process.env.APOLLO_TELEMETRY_DISABLED = "true";

const schemaFile = join(e2e, "federation/riffle.graphqls");
const servers = [];
let shop, gateway;

async function serve(options) {
  const plugins = ["UsageReporting", "SchemaReporting", "InlineTrace", "LandingPage"].map((name) => disabled[`ApolloServerPlugin${name}Disabled`]());
  const server = new ApolloServer({ ...options, plugins });
  const { url } = await startStandaloneServer(server, { context, listen: { host: "127.0.0.1", port: 0 } });
  servers.push(server);
  return url;
}

before(async () => {
  shop = await Shop.open(readFileSync(schemaFile, "utf8"), "--federation", "--introspection=false");
  const subgraphs = [{ name: "riffle", url: shop.url }, { name: "accounts", url: await serve({ schema: accounts }) }];
  gateway = await serve({ gateway: createGateway(subgraphs) });
});
after(() => Promise.all([shop.close(), ...servers.map((server) => server.stop())]));

async function as(tenant) {
  const token = new SignJWT({ tenant }).setProtectedHeader({ alg: "HS256" }).setExpirationTime("1h");
  return { authorization: `Bearer ${await token.sign(Buffer.from(jwtSecret))}` };
}
const [north, south] = [await as("north"), await as("south")];

const rowsOf = (tenant, customer) => shop.rows().filter((row) => row.type !== "Dispute" && row.tenant === tenant && row.customer === customer);
const ordersOf = (tenant) => shop.rows().filter((row) => row.type === "Order" && row.tenant === tenant);
const codes = ({ errors }) => [...new Set(errors?.map((error) => error.extensions.code))];

/** Returns the calls that Riffle makes to its sources during an action. */
async function fetches(action) {
  async function total() {
    const metrics = await (await fetch(new URL("/metrics", shop.url))).text();
    return [...metrics.matchAll(/^riffle_fetch_duration_seconds_count\S* (\d+)$/gm)].reduce((sum, [, n]) => sum + Number(n), 0);
  }
  const start = await total();
  await action();
  return (await total()) - start;
}

const page = `
  query ($number: Int!, $after: String) {
    account(number: $number) {
      email
      activity(first: 4, after: $after) {
        nodes { amountCents }
        pageInfo { hasNextPage endCursor }
      }
    }
  }`;

test("riffle schema prints what the gateway composes", async () => {
  const { _service } = await ask(shop.url, "{ _service { sdl } }");
  assert.equal(riffle("schema", "--federation", "--schema", schemaFile), _service.sdl);
});

test("with node hidden, Riffle composes with a subgraph that has its own", () => {
  const other = `
    extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", import: ["@key"])
    type Query { node(id: ID!): Node }
    interface Node { id: ID! }
    type Invoice implements Node { id: ID! }`;
  function faults(...files) {
    const sdl = riffle("schema", "--federation", ...files.map((file) => `--schema=${file}`));
    const { errors = [] } = composeServices([{ name: "riffle", typeDefs: parse(sdl) }, { name: "other", typeDefs: parse(other) }]);
    return errors.map((error) => error.extensions.code);
  }
  assert.deepEqual(faults(schemaFile), ["INVALID_FIELD_SHARING"]);
  assert.deepEqual(faults(schemaFile, "federation/without-node.graphqls"), []);
});

test("a progressive override, @oneOf and an inaccessible connection compose", () => {
  const sdl = riffle("schema", "--federation", "--schema=federation/override.graphqls");
  const legacy = `type Query { order: Order }  type Order @key(fields: "number") { number: Int!  total: Int }`;
  const { errors, supergraphSdl } = composeServices([{ name: "riffle", typeDefs: parse(sdl) }, { name: "legacy", typeDefs: parse(legacy) }]);
  assert.equal(errors, undefined);
  assert.match(supergraphSdl, /overrideLabel: "percent\(25\)"/);
});

test("the gateway pages a merged connection on the other subgraph's entity, during writes", async () => {
  const expected = amounts(rowsOf("north", 2));
  const walked = [];
  for (let pageInfo = { hasNextPage: true }; pageInfo.hasNextPage; ) {
    const { account } = await ask(gateway, page, { number: 2, after: pageInfo.endCursor }, north);
    assert.equal(account.email, "account2@example.com");
    assert.ok(walked.push(...amounts(account.activity.nodes)) <= expected.length);
    pageInfo = account.activity.pageInfo;
    for (let i = 0; i < 8; i++) shop.insert(50);
  }
  assert.ok(expected.length > 12);
  assert.deepEqual(walked, expected);
});

test("a cursor is bound to its entity and its viewer", async () => {
  const after = (await ask(gateway, page, { number: 2 }, north)).account.activity.pageInfo.endCursor;
  for (const [number, caller, changed] of [[3, north, "connection"], [2, south, "viewer"]]) {
    const { errors } = await post(gateway, page, { number, after }, caller);
    assert.deepEqual([errors[0].extensions.code, errors[0].extensions.changed], ["CURSOR_MISMATCH", [changed]]);
  }
});

test("the connections of five entities take one call to each source", async () => {
  const query = "{ accounts { pageInfo { hasNextPage } nodes { number activity(first: 3) { nodes { amountCents } } } } }";
  for (const [tenant, caller] of Object.entries({ north, south })) {
    const calls = await fetches(async () => {
      const { nodes } = (await ask(gateway, query, {}, caller)).accounts;
      const expected = [1, 2, 3, 4, 5].map((number) => amounts(rowsOf(tenant, number).slice(0, 3)));
      assert.deepEqual(nodes.map((account) => amounts(account.activity.nodes)), expected);
    });
    assert.equal(calls, 2);
  }
});

test("Riffle's entities take one call, and another tenant's are null", async () => {
  const orders = [...ordersOf("north"), ...ordersOf("south")].sort((a, b) => a.id - b.id);
  const query = "query ($numbers: [Int!]!) { flagged(numbers: $numbers) { amountCents } }";
  const calls = await fetches(async () => {
    const { data } = await post(gateway, query, { numbers: orders.map((row) => row.id) }, south);
    assert.deepEqual(data.flagged, orders.map(({ tenant, amountCents }) => (tenant === "south" ? { amountCents } : null)));
  });
  assert.equal(calls, 1);
});

test("without a token the gateway gets no rows", async () => {
  const entity = await post(gateway, `{ flagged(numbers: [${ordersOf("north")[0].id}]) { amountCents } }`);
  assert.deepEqual([entity.data, codes(entity)], [{ flagged: [null] }, ["UNAUTHENTICATED"]]);
  const connection = await post(gateway, page, { number: 2 });
  assert.deepEqual([connection.data, codes(connection)], [{ account: null }, ["UNAUTHENTICATED"]]);
});

test("node leads from Riffle's rows into the other subgraph", async () => {
  const [order] = ordersOf("north");
  const [{ id }] = (await ask(gateway, `{ flagged(numbers: [${order.id}]) { id } }`, {}, north)).flagged;
  const query = "query ($id: ID!) { node(id: $id) { ... on Order { flag account { email } } } }";
  const expected = { flag: `flag ${order.id}`, account: { email: `account${order.customer}@example.com` } };
  assert.deepEqual(await ask(gateway, query, { id }, north), { node: expected });
  assert.deepEqual(await ask(gateway, query, { id }, south), { node: null });
});
