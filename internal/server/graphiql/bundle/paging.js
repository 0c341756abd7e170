// Turns the pages of whatever query is open, by editing its text and its variables as its author would.
//
// Previous page makes "orders(first: 10, after: $after)" into "orders(last: 10, after: $after, before: $before)", declares
// $before, and sets the variables to { after: null, before: startCursor }. The rest of the text stays as it was typed.
import { getNamedType, getNullableType, isListType, Kind, TypeInfo, visit, visitWithTypeInfo } from "graphql";
import { operationOf, tryParse } from "./fetcher.js";

const keyOf = (field) => (field.alias ?? field.name).value;
const argumentOf = (field, name) => field.arguments.find((argument) => argument.name.value === name);

/** Returns the fields of a selection set, with those of its fragments. */
function fieldsOf(selectionSet, document, entered = []) {
  return (selectionSet?.selections ?? []).flatMap((selection) => {
    if (selection.kind === Kind.FIELD) return [selection];
    if (selection.kind === Kind.INLINE_FRAGMENT) return fieldsOf(selection.selectionSet, document, entered);
    const name = selection.name.value;
    const fragment = document.definitions.find((d) => d.kind === Kind.FRAGMENT_DEFINITION && d.name.value === name);
    return entered.includes(name) ? [] : fieldsOf(fragment?.selectionSet, document, [...entered, name]);
  });
}

function definitionsOf(document, schema) {
  const definitions = new Map();
  if (schema) {
    const types = new TypeInfo(schema);
    visit(document, visitWithTypeInfo(types, { Field: (field) => void definitions.set(field, types.getFieldDef()) }));
  }
  return definitions;
}

/** Fragments that spread each other through a field would otherwise be walked for ever. */
const maxDepth = 8;

/**
 * Returns the connections of a query that have one page in its reply: those that no list holds. Each has its `path`, the
 * `fields` that select it, the fields `inside` those, and its `definition` if there is a schema.
 */
export function connectionsOf({ query, operationName, schema }) {
  const document = tryParse(query);
  const operation = document && operationOf(document, operationName);
  if (operation?.operation !== "query") return [];
  const definitions = definitionsOf(document, schema);
  function search(selected, parentPath) {
    return [...new Set(selected.map(keyOf))].flatMap((key) => {
      const fields = [...new Set(selected.filter((field) => keyOf(field) === key))];
      const inside = fields.flatMap((field) => fieldsOf(field.selectionSet, document));
      const path = [...parentPath, key];
      const definition = definitions.get(fields[0]);
      if (inside.length === 0 || path.length > maxDepth || (definition && isListType(getNullableType(definition.type)))) return [];
      const isConnection = definition
        ? definition.args.some(({ name }) => name === "after" || name === "before") && getNamedType(definition.type).getFields?.().pageInfo
        : inside.some(({ name }) => ["edges", "nodes", "pageInfo"].includes(name.value));
      return isConnection ? [{ path, fields, inside, definition, document, operation }] : search(inside, path);
    });
  }
  return search(fieldsOf(operation.selectionSet, document), []);
}

/** Reports whether a connection takes an argument. With no schema, it is taken to. */
export const takes = ({ definition }, name) => !definition || definition.args.some((argument) => argument.name === name);

/** Returns what a reply says of a connection's page, under the fields' own names. What it does not say is undefined. */
export function pageOf({ path, inside, document }, reply) {
  const data = path.reduce((object, key) => object?.[key], reply?.data);
  const page = {};
  for (const field of inside) {
    const value = data?.[keyOf(field)];
    if (field.name.value === "pageInfo") {
      for (const part of fieldsOf(field.selectionSet, document)) page[part.name.value] = value?.[keyOf(part)];
    } else if (Array.isArray(value) && ["edges", "nodes"].includes(field.name.value)) {
      page.size = value.length;
    }
  }
  return page;
}

/** Applies edits, each a [start, end, text], to a query. Those at one place stay in order. */
function edited(query, edits) {
  const lastFirst = edits.toSorted((a, b) => a[0] - b[0]).reverse();
  return lastFirst.reduce((text, [start, end, replacement]) => text.slice(0, start) + replacement + text.slice(end), query);
}

/** Returns the white space that goes before a sibling of a node: a new line if the node starts one, or else a space. */
function gapBefore(query, node) {
  return query.slice(0, node.loc.start).match(/\n[ \t]*$/)?.[0] ?? " ";
}

/** Returns the edit that adds an item after the last of a list of arguments or variables. */
function append(query, last, item) {
  const gap = gapBefore(query, last);
  return [last.loc.end, last.loc.end, (gap === " " ? ", " : gap) + item];
}

/** Returns the query with all that the buttons need from the connection's pageInfo. */
export function withPageInfo(query, connection) {
  const { fields, inside, definition, document } = connection;
  const known = definition && getNamedType(getNamedType(definition.type).getFields().pageInfo.type).getFields();
  const infos = inside.filter(({ name }) => name.value === "pageInfo");
  const selected = infos.flatMap((info) => fieldsOf(info.selectionSet, document)).map(({ name }) => name.value);
  const lacking = ["hasPreviousPage", "hasNextPage", "startCursor", "endCursor"].filter((name) => !selected.includes(name) && (!known || known[name]));
  if (lacking.length === 0) return query;

  const last = (infos[0] ?? fields[0]).selectionSet.selections.at(-1);
  const gap = gapBefore(query, last);
  const deeper = gap === " " ? gap : `${gap}  `;
  const added = infos[0] ? gap + lacking.join(gap) : `${gap}pageInfo {${deeper}${lacking.join(deeper)}${gap}}`;
  return edited(query, [[last.loc.end, last.loc.end, added]]);
}

/** Gathers the edits that give a connection's arguments other values. */
class Rewrite {
  edits = [];
  declared = [];
  added = [];

  constructor(query, variables, connection) {
    Object.assign(this, connection, { query, variables: { ...variables } });
  }

  argument(name) {
    return argumentOf(this.fields[0], name);
  }

  /** Edits an argument wherever the connection is selected, since all of those places must agree. */
  change(name, edit) {
    this.edits.push(...this.fields.map((field) => argumentOf(field, name)).filter(Boolean).map(edit));
  }

  declarationOf(variable) {
    return this.operation.variableDefinitions.find((declaration) => declaration.variable.name.value === variable);
  }

  /** Returns the value that an argument has now, or null. */
  valueOf(name) {
    const value = this.argument(name)?.value;
    if (value?.kind !== Kind.VARIABLE) return value?.value ?? null;
    const given = this.variables[value.name.value];
    return given === undefined ? (this.declarationOf(value.name.value)?.defaultValue?.value ?? null) : given;
  }

  /** Gives an argument a value. A cursor is long, so it gets a variable if it has none. */
  set(name, value) {
    const present = this.argument(name)?.value;
    if (present?.kind === Kind.VARIABLE) {
      const type = this.declarationOf(present.name.value)?.type;
      if (value === null && type?.kind === Kind.NON_NULL_TYPE) this.edits.push([type.loc.end - 1, type.loc.end, ""]);
      this.variables[present.name.value] = value;
      return;
    }
    if (!present && value === null) return;
    const text = typeof value === "string" ? this.newVariable(name, value) : String(value);
    if (present) this.change(name, (argument) => [argument.value.loc.start, argument.value.loc.end, text]);
    else this.added.push(`${name}: ${text}`);
  }

  newVariable(argument, value) {
    let name = argument;
    for (let n = 2; this.declarationOf(name); n++) name = argument + n;
    const type = this.definition?.args.find((known) => known.name === argument)?.type ?? "String";
    this.declared.push(`$${name}: ${type}`);
    this.variables[name] = value;
    return `$${name}`;
  }

  /** Makes first or last hold the page's size, in place of the other. */
  takeFrom(name, other, otherwise) {
    const size = this.valueOf(name) ?? this.valueOf(other) ?? otherwise;
    if (this.argument(other) && !this.argument(name)) {
      this.change(other, (argument) => [argument.name.loc.start, argument.name.loc.end, name]);
      if (this.valueOf(other) === null && size) this.set(other, Number(size));
      return;
    }
    if (size) this.set(name, Number(size));
    this.set(other, null);
  }

  result() {
    const { query, operation, declared, added, edits } = this;
    for (const field of added.length > 0 ? this.fields : []) {
      const end = field.name.loc.end;
      if (field.arguments.length > 0) edits.push(...added.map((item) => append(query, field.arguments.at(-1), item)));
      else edits.push([end, end, `(${added.join(", ")})`]);
    }
    if (operation.variableDefinitions.length > 0) {
      edits.push(...declared.map((item) => append(query, operation.variableDefinitions.at(-1), item)));
    } else if (declared.length > 0) {
      const { start, startToken } = operation.loc;
      const at = startToken.kind === "{" ? start : (operation.name?.loc ?? startToken).end;
      edits.push([at, at, at === start ? `query (${declared.join(", ")}) ` : `(${declared.join(", ")})`]);
    }
    return { query: edited(query, edits), variables: this.variables };
  }
}

/** Returns the query and the variables of the "first", "next" or "previous" page. `page` is from {@link pageOf}. */
export function turn(query, variables, connection, direction, page) {
  const rewrite = new Rewrite(query, variables, connection);
  if (direction === "previous") rewrite.takeFrom("last", "first", page.size || 10);
  else rewrite.takeFrom("first", "last", direction === "next" && page.size);
  rewrite.set("after", direction === "next" ? page.endCursor : null);
  rewrite.set("before", direction === "previous" ? page.startCursor : null);
  rewrite.set("skip", null); // it would apply again after the cursor
  return rewrite.result();
}
