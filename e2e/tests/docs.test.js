import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../support/riffle.js";

const read = (...path) => readFileSync(join(root, ...path), "utf8");

for (const page of ["clients.md", "federation.md"]) {
  test(`the code in docs/${page} is the code that the tests run`, () => {
    // Each block but the shell's comes from the last file of e2e/ that the page has linked to.
    const parts = read("docs", page).matchAll(/\]\(\.\.\/(?<link>e2e\/[^)]+)\)|^```(?<language>\w*)\n(?<code>.*?)^```$/gms);
    let file;
    let blocks = 0;
    for (const { groups: { link, language, code } } of parts) {
      if (link) file = link;
      if (link || language === "sh") continue;
      assert.ok(`\n${read(file)}`.includes(`\n${code}`), `${file} lacks these lines:\n${code}`);
      blocks++;
    }
    assert.ok(blocks > 0);
  });
}
