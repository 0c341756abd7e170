// The disputes service speaks the protocol of docs/services.md by itself, with no dependencies.
// It prints its URL, and serves until it is stopped. Its one argument is a port.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

// The keys lie past 2^53, where a JavaScript number would round them, so they stay strings.
const disputes = Array.from({ length: 20 }, (_, i) => ({
  ts: new Date(Date.UTC(2024, 4, 1, 0, 100 * (1 + (i >> 1)))).toISOString(),
  id: String(9007199254740993n + BigInt(i)),
  payload: { order: 9 * i + 1, reason: ["not received", "not as described", "fraud"][i % 3] },
}));

// What each column compares by. Times come with the three digits declared below, so they compare as text.
const sortable = new Map([["ts", String], ["id", BigInt]]);

const ops = new Map(Object.entries({
  EQ: (c) => c === 0, IN: (c) => c === 0, NE: (c) => c !== 0,
  GT: (c) => c > 0, GTE: (c) => c >= 0, LT: (c) => c < 0, LTE: (c) => c <= 0,
}));

function compareValues(column, a, b) {
  const key = sortable.get(column);
  return key(a) < key(b) ? -1 : key(a) > key(b) ? 1 : 0;
}

// Negative if the row comes first. No column is null here, but a bound's value may be.
function compare(row, values, order) {
  for (const [i, value] of values.entries()) {
    const { column, descending, nullsFirst } = order[i];
    if (value === null) return nullsFirst ? 1 : -1;
    const c = compareValues(column, row[column], value);
    if (c !== 0) return descending ? -c : c;
  }
  return 0;
}

function need(condition, reason) {
  if (!condition) throw new Error(reason);
}

function answer({ table, columns, order, where, after, before, limit }) {
  need(table === "disputes", `the table ${table} is not served`);
  for (const { name } of columns) need(sortable.has(name) || name === "payload", `there is no column ${name}`);
  for (const { column } of [...order, ...where]) need(sortable.has(column), `cannot compare ${column}`);
  for (const { op } of where) need(ops.has(op), `the op ${op} is not served`);

  const passes = (row, { column, op, values }) => values.some((value) => ops.get(op)(compareValues(column, row[column], value)));
  const inside = (row, bound, side) => {
    const c = bound ? compare(row, bound.values, order) * side : 1;
    return c > 0 || (c === 0 && bound.inclusive);
  };
  const rows = disputes
    .filter((row) => where.every((condition) => passes(row, condition)) && inside(row, after, 1) && inside(row, before, -1))
    .sort((a, b) => compare(a, order.map(({ column }) => b[column]), order));
  return { rows: rows.slice(0, limit) };
}

const server = createServer(async (request, response) => {
  let reply = { version: 1, maxReads: 100, timeDigits: 3 };
  try {
    if (request.method === "POST") {
      const { version, reads } = await json(request);
      need(version === 1, "only version 1 is served");
      reply = { results: reads.map(answer) };
    }
  } catch (error) {
    response.statusCode = 400;
    reply = { error: error.message };
  }
  response.setHeader("Content-Type", "application/json").end(JSON.stringify(reply));
});
server.listen(Number(process.argv[2] ?? 0), "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
