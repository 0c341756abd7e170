import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";
import { ask, start } from "../support/riffle.js";
import { openShop } from "../support/walks.js";

let browser;
before(async () => {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH; install it");
  // No name resolves, so the page has nothing but the server.
  browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
});
after(() => browser.close());

/** Opens GraphiQL. `faults` collects errors, breaches of the page's policy and requests to elsewhere. */
async function open(url) {
  const home = new URL("/", url).href;
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
  page.setDefaultTimeout(90_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(home) || faults.push(request.url()));
  await page.goto(home);
  return { page, faults };
}

const editor = (page, label) => page.getByRole("region", { name: label }).locator(".CodeMirror:visible");
const textOf = (page, label) => editor(page, label).evaluate((element) => element.CodeMirror.getValue());

async function run(page) {
  const previous = await textOf(page, "Result Window");
  const overflow = await editor(page, "Query Editor").evaluate(({ CodeMirror }) => CodeMirror.getScrollInfo());
  assert.ok(overflow.width <= overflow.clientWidth, "the example is wider than the editor");
  await page.getByRole("button", { name: /^Execute query/ }).click();
  await page.waitForFunction(
    ([element, previous]) => !["", previous].includes(element.CodeMirror.getValue()),
    [await editor(page, "Result Window").elementHandle(), previous],
  );
  const { data, errors } = JSON.parse(await textOf(page, "Result Window"));
  assert.equal(errors, undefined);
  return data;
}

async function runTwoPages(page, url) {
  const query = await textOf(page, "Query Editor");
  const first = await run(page);
  assert.deepEqual(first, await ask(url, query));
  const after = Object.values(first)[0].pageInfo.endCursor;
  await editor(page, "Variables").click();
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.insertText(JSON.stringify({ after }));
  await page.keyboard.press("Home");
  const second = await run(page);
  assert.deepEqual(second, await ask(url, query, { after }));
  assert.notDeepEqual(second, first);
}

test("the demo's GraphiQL runs the example, fetches the next page, and runs the other tabs", async (t) => {
  const demo = await start(["demo"]);
  t.after(demo.stop);
  const { page, faults } = await open(demo.url);
  await runTwoPages(page, demo.url);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  for (const name of ["Sort", "Filter", "Either", "Count", "Write"]) {
    await page.getByRole("tab", { name }).click();
    assert.match(await textOf(page, "Query Editor"), new RegExp(`(query|mutation) ${name}`));
    // GraphiQL sends the last tab's operation name until it has parsed the new text, after a delay.
    await page.waitForFunction(
      ([element, name]) => element.CodeMirror.operationName === name,
      [await editor(page, "Query Editor").elementHandle(), name],
    );
    await run(page);
  }
  await page.getByRole("button", { name: "Show Documentation Explorer" }).click();
  await page.getByRole("link", { name: "PageInfo", exact: true }).click();
  await page.getByRole("link", { name: "hasPreviousPage" }).waitFor();
  assert.deepEqual(faults, []);
});

test("a standalone GraphiQL runs the example made for its schema, and fetches the next page", async (t) => {
  const shop = await openShop(t);
  const { page, faults } = await open(shop.url);
  await runTwoPages(page, shop.url);
  assert.deepEqual(faults, []);
});
