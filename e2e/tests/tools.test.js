import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buildSchema, parse, validateSchema, visit } from "graphql";
import { e2e, introspect, riffle, scratch, start, tool } from "../support/riffle.js";
import { schemaFile } from "../support/shop.js";

const optionsFile = join(e2e, "support/options.graphqls");

function project(schema, files) {
  const folder = scratch();
  writeFileSync(join(folder, "public.graphql"), schema);
  for (const [from, to] of Object.entries(files)) cpSync(join(e2e, "clients", from), join(folder, to));
  return folder;
}

const lint = (schema) => tool("eslint", ["public.graphql"], project(schema, { "eslint.config.js": "eslint.config.js" }));

/** Maps each type, field, argument and enum value, as in Query.events.first, to its description. */
function descriptions(sdl) {
  const found = new Map();
  const named = (node) => node.name && /(Definition|Extension)$/.test(node.kind);
  visit(parse(sdl), {
    enter(node, _key, _parent, _path, ancestors) {
      if (named(node)) found.set([...ancestors.filter(named), node].map((n) => n.name.value).join("."), node.description?.value);
    },
  });
  return found;
}

for (const [name, file] of Object.entries({ "the activity schema": schemaFile, "a schema with every option": optionsFile })) {
  const schema = riffle("schema", "--schema", file);

  test(`${name} is valid, and passes the Relay rules of @graphql-eslint`, () => {
    assert.deepEqual(validateSchema(buildSchema(schema)), []);
    assert.equal(lint(schema), "");
  });

  test(`everything that Riffle adds to ${name} has a description`, () => {
    const written = descriptions(readFileSync(file, "utf8"));
    const added = [...descriptions(schema)].filter(([path]) => !written.has(path));
    assert.ok(added.some(([path]) => path === "Query.nodes.ids"));
    assert.deepEqual(added.filter(([, description]) => !description), []);
  });
}

test("the Relay rules find a fault", () => {
  const broken = riffle("schema", "--schema", optionsFile).replace("hasNextPage: Boolean!", "hasNextPage: Int");
  assert.throws(() => lint(broken), /relay-page-info/);
  const unpaged = riffle("schema", "--schema", optionsFile) + "type Other { page: OtherConnection }  type OtherConnection { n: Int }";
  assert.throws(() => lint(unpaged), /relay-arguments/);
});

test("the demo's introspection passes the Relay rules", async (t) => {
  const demo = await start(["demo"]);
  t.after(demo.stop);
  assert.equal(lint(await introspect(demo.url)), "");
});

test("GraphQL Code Generator writes types that TypeScript holds a client to", () => {
  const folder = project(riffle("schema", "--schema", schemaFile), { "codegen.json": "codegen.json", "typed.ts": "src/typed.ts" });
  tool("graphql-codegen", [], folder);
  tool("tsc", ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "src/typed.ts"], folder);
});
