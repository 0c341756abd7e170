import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";
import { ask, scratch, start } from "../support/riffle.js";
import { openShop } from "../support/walks.js";

let browser, demo;
before(async () => {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH; install it");
  // No name resolves, so the page has nothing but the server.
  browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
  demo = await start(["demo"]);
});
after(() => Promise.all([browser.close(), demo.stop()]));

/** Opens GraphiQL in a fresh profile. `faults` collects errors, breaches of the page's policy and requests to elsewhere. */
async function open(t, url, viewport = { width: 1200, height: 900 }) {
  const home = new URL("/", url).href;
  const page = await browser.newPage({ viewport });
  t.after(() => page.close());
  page.setDefaultTimeout(90_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(home) || faults.push(request.url()));
  await page.goto(home);
  await editor(page, "Result Window").waitFor();
  return { page, faults };
}

const editor = (page, label) => page.getByRole("region", { name: label }).locator(".CodeMirror:visible");
const textOf = (page, label) => editor(page, label).evaluate((element) => element.CodeMirror.getValue());
const button = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" });
const tabsOf = (page) => page.locator(".graphiql-tab-button").allTextContents();
const runButton = /^Execute query/;

/** Waits until the result holds some text. */
async function shows(page, text) {
  const element = await editor(page, "Result Window").elementHandle();
  await page.waitForFunction(([element, text]) => element.CodeMirror.getValue().includes(text), [element, text]);
}

/** Presses a button that runs the query, and returns the whole reply. */
async function replyTo(page, name) {
  const result = editor(page, "Result Window");
  await result.evaluate(({ CodeMirror }) => CodeMirror.setValue(""));
  await button(page, name).click();
  await shows(page, "{");
  return JSON.parse(await textOf(page, "Result Window"));
}

async function press(page, name = runButton) {
  const { data, errors } = await replyTo(page, name);
  assert.equal(errors, undefined, await textOf(page, "Query Editor"));
  return data;
}

/** Replaces the query and the variables, and waits until GraphiQL has stored them. */
async function type(page, query, variables = "") {
  await editor(page, "Variables").evaluate(({ CodeMirror }, text) => CodeMirror.setValue(text), variables);
  await editor(page, "Query Editor").evaluate(({ CodeMirror }, text) => CodeMirror.setValue(text), query);
  await page.waitForFunction((query) => localStorage.getItem("riffle:graphiql:tabState").includes(JSON.stringify(query)), query);
}

async function openTab(page, name) {
  await page.getByRole("tab", { name }).click();
  assert.match(await textOf(page, "Query Editor"), new RegExp(`^(query|mutation|subscription) ${name}`, "m"));
}

const demoTabs = ["Page", "Back", "Sort", "Filter", "Either", "Count", "Write", "Live"];

test("the live example shows a new order arrive", async (t) => {
  const { page, faults } = await open(t, demo.url);
  await openTab(page, "Live");
  assert.equal((await press(page)).activity.reset, true);
  await ask(demo.url, "mutation { placeOrder(customer: 7, amountCents: 424242) { order { id } } }");
  await shows(page, "424242");
  const { reset, added } = JSON.parse(await textOf(page, "Result Window")).data.activity;
  assert.deepEqual([reset, added.length], [false, 1]);
  assert.deepEqual(faults, []);
});

test("the demo opens on its examples, and a reload changes nothing", async (t) => {
  const { page, faults } = await open(t, demo.url);
  assert.deepEqual(JSON.parse(await textOf(page, "Variables")), { after: null });
  assert.deepEqual(await tabsOf(page), demoTabs);
  await page.reload();
  assert.deepEqual(JSON.parse(await textOf(page, "Variables")), { after: null });
  assert.deepEqual(await tabsOf(page), demoTabs);

  await button(page, "Show Documentation Explorer").click();
  await page.getByRole("link", { name: "Query", exact: true }).first().click();
  await page.getByRole("link", { name: "orders", exact: true }).click();
  for (const fact of ["neither first nor last, it is 20", "give last in place of first", "the field is CREATED_AT and the direction is DESC", "whose status is one of these"]) {
    await page.getByText(fact).waitFor();
  }
  assert.deepEqual(faults, []);
});

test("each example shows its point", async (t) => {
  const { page, faults } = await open(t, demo.url);
  const first = await press(page);
  const second = await press(page, "Next page");
  const after = first.activity.pageInfo.endCursor;
  assert.deepEqual(JSON.parse(await textOf(page, "Variables")), { after });
  assert.deepEqual(second, await ask(demo.url, await textOf(page, "Query Editor"), { after }));
  await press(page, "Explain");
  await page.getByRole("region", { name: "Explanation" }).getByText(/index orders_created · examined 11 · returned 11/).waitFor();
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  assert.deepEqual((await press(page, "Previous page")).activity.nodes, first.activity.nodes);
  assert.ok(await button(page, "Previous page").isDisabled());
  await button(page, "Explain").click();

  await openTab(page, "Back");
  const { customers } = await ask(demo.url, "{ customers(last: 10) { nodes { name country } } }");
  assert.deepEqual((await press(page)).customers.nodes, customers.nodes.slice(5));
  assert.deepEqual((await press(page, "Previous page")).customers.nodes, customers.nodes.slice(0, 5));

  await openTab(page, "Sort");
  assert.equal((await press(page)).orders.nodes[0].shippedAt, null);
  await type(page, (await textOf(page, "Query Editor")).replace(/SHIPPED_AT\s+direction: ASC/, "STATUS_THEN_NEWEST"));
  const times = (await press(page)).orders.nodes.map((order) => order.createdAt);
  assert.ok(Date.parse(times[0]) > Date.parse(times.at(-1)), `${times} is not newest first`);

  await openTab(page, "Filter");
  await press(page);
  await press(page, "Next page");
  await type(page, (await textOf(page, "Query Editor")).replace("REFUND, ", ""), await textOf(page, "Variables"));
  assert.equal((await replyTo(page, runButton)).errors[0].extensions.code, "CURSOR_MISMATCH");
  await press(page, "First page");

  for (const name of ["Either", "Count", "Write"]) {
    await openTab(page, name);
    await press(page);
  }
  assert.deepEqual(faults, []);
});

test("the buttons page any query, however it is written", async (t) => {
  const { page, faults } = await open(t, demo.url);
  const all = (await ask(demo.url, "{ customers(first: 40) { nodes { name } } }")).customers.nodes.map((node) => node.name);
  const namesIn = (data) => [...JSON.stringify(data).matchAll(/"name":"(.*?)"/g)].map((match) => match[1]);
  for (const [size, query, variables] of [
    [20, "{ customers { nodes { name } } }"],
    [3, "query { some: customers(first: 3) { edges { node { name } } info: pageInfo { end: endCursor } } }"],
    [2, "query Q($n: Int!, $after: Int = 1) { customers(first: $n) { nodes { name activity(first: $after) { totalCount } } } }", '{"n": 2}'],
    [4, "query Q($first: Int = 4, $last: Int, $a: String, $b: String) { customers(first: $first, last: $last, after: $a, before: $b) { nodes { name } } }"],
    [2, "{ ...F customers(first: 2) { totalCount } } fragment F on Query { customers(first: 2) { ... on CustomerConnection { nodes { name } } } }"],
  ]) {
    await type(page, query, variables);
    const pages = [all.slice(0, size), all.slice(size, 2 * size)];
    assert.deepEqual(namesIn(await press(page)), pages[0], query);
    for (const [name, number] of [["Next page", 1], ["Previous page", 0], ["Next page", 1], ["First page", 0]]) {
      assert.deepEqual(namesIn(await press(page, name)), pages[number], `${name} in ${query}`);
    }
  }

  await type(page, "{ customers(first: 1) { nodes { name } } customer(number: 42) { activity(first: 1) { nodes { id } } } }");
  const before = await press(page);
  await page.getByLabel("List to page").selectOption("customer.activity");
  const after = await press(page, "Next page");
  assert.deepEqual(after.customers, before.customers);
  assert.notDeepEqual(after.customer.activity.nodes, before.customer.activity.nodes);
  assert.deepEqual(faults, []);
});

test("a narrow window leaves the query, the result and the buttons readable", async (t) => {
  for (const [width, withDocs] of [[390, false], [600, true]]) {
    const { page, faults } = await open(t, demo.url, { width, height: 844 });
    if (withDocs) await button(page, "Show Documentation Explorer").click();
    await press(page);
    await press(page, "Next page");
    for (const label of ["Query Editor", "Result Window"]) {
      const box = await editor(page, label).boundingBox();
      assert.ok(box.width >= 260 && box.height >= 100 && box.x + box.width <= width, `${label} at ${width} px: ${JSON.stringify(box)}`);
    }
    const next = await button(page, "Next page").boundingBox();
    assert.ok(next.y + next.height <= 844);
    assert.deepEqual(faults, []);
  }
});

test("a new column keeps my tabs and history, and a slow filter gets its index", async (t) => {
  const path = join(scratch(), "shop.db");
  const db = new DatabaseSync(path, { timeout: 10_000 });
  t.after(() => db.close());
  db.exec(`CREATE TABLE items (id integer PRIMARY KEY, shelf_id integer NOT NULL, price integer NOT NULL);
    CREATE INDEX by_shelf ON items (shelf_id, price);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) INSERT INTO items SELECT i, i % 3, i FROM n`);
  const args = ["serve", "--explain", "--source", `main=sqlite:${path}`];
  const first = await start(args);
  t.after(first.stop);
  const { page } = await open(t, first.url);
  const examples = await tabsOf(page);
  await button(page, "New tab").click();
  await type(page, "query Mine { items(filter: { priceFrom: 1999 }) { nodes { price } } }");
  await press(page);

  await first.stop();
  db.exec("ALTER TABLE items ADD COLUMN colour text");
  const second = await start(args, new URL(first.url).host);
  t.after(second.stop);
  await page.reload();
  assert.match(await textOf(page, "Query Editor"), /^query Mine/);
  assert.deepEqual(await tabsOf(page), [...examples, "Mine"]);
  await button(page, "Show History").click();
  await page.getByRole("region", { name: "History" }).getByText("Mine").waitFor();
  await openTab(page, "ItemsSorted");
  assert.match(await textOf(page, "Query Editor"), /colour/);

  await type(page, "{ items(first: 5, filter: { shelfId: 1 }, orderBy: { field: ROW_ID }) { nodes { price } } }");
  await press(page, "Explain");
  const explanation = page.getByRole("region", { name: "Explanation" });
  await explanation.getByText("Warning: it examines 667 rows to find 6").waitFor();
  db.exec(await explanation.getByText(/^CREATE INDEX/).textContent());
  await press(page);
  await explanation.getByText("examined 6 · returned 6").waitFor();
});

test("a server that does not explain has no such button", async (t) => {
  const shop = await openShop(t);
  const { page, faults } = await open(t, shop.url);
  const first = await press(page);
  assert.notDeepEqual(await press(page, "Next page"), first);
  assert.equal(await button(page, "Explain").count(), 0);
  assert.deepEqual(faults, []);
});
