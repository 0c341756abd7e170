// The demo's schema, served standalone over three SQLite files that tests write to.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { root, scratch, start } from "./riffle.js";

export const schemaFile = join(root, "schema/activity.graphqls");

const members = {
  Order: {
    source: "shop", table: "orders", time: "created_at", amount: "total_cents",
    rest: `shipped_at TEXT, status TEXT NOT NULL DEFAULT 'placed', currency TEXT NOT NULL DEFAULT 'EUR'`,
  },
  Refund: {
    source: "billing", table: "refunds", time: "issued_at", amount: "amount_cents",
    rest: `order_id INTEGER NOT NULL DEFAULT 1, reason TEXT NOT NULL DEFAULT 'late'`,
  },
  Dispute: {
    source: "risk", table: "disputes", time: "opened_at", amount: "amount_cents",
    rest: `order_id INTEGER NOT NULL DEFAULT 1, state TEXT NOT NULL DEFAULT 'open'`,
  },
};
const types = Object.keys(members);

/** Each row has an amount of its own, by which tests know it. Times tie within and across tables. */
export class Shop {
  #folder = scratch();
  #databases = {};
  #rows = [];
  #made = 0;
  #server;

  static async open(schema = readFileSync(schemaFile, "utf8"), ...flags) {
    const shop = new Shop();
    await shop.deploy(schema, ...flags);
    return shop;
  }

  constructor() {
    for (const [type, { source, table, time, amount, rest }] of Object.entries(members)) {
      this.#databases[type] = new DatabaseSync(join(this.#folder, `${source}.db`));
      this.#databases[type].exec(`
        PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA busy_timeout = 10000;
        CREATE TABLE ${table} (
          id INTEGER PRIMARY KEY, tenant TEXT NOT NULL, customer_id INTEGER NOT NULL,
          ${time} TEXT NOT NULL, ${amount} INTEGER NOT NULL, ${rest}
        );
        CREATE INDEX by_time ON ${table} (${time}, id);
        CREATE INDEX by_customer ON ${table} (customer_id, ${time}, id);
        CREATE INDEX by_tenant ON ${table} (tenant, customer_id, ${time}, id);`);
    }
    this.#databases.Order.exec(`
      CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL);
      INSERT INTO customers VALUES (1, 'Amber', 'DE'), (2, 'Blue', 'US'), (3, 'Copper', 'GB'), (4, 'Dun', 'FR');
      CREATE INDEX by_name ON customers (name, id);
      CREATE INDEX by_shipping ON orders (shipped_at, id);
      CREATE INDEX by_amount ON orders (total_cents, id);
      CREATE INDEX by_status ON orders (status, created_at DESC, id DESC);`);
    this.#databases.Refund.exec("CREATE INDEX by_order ON refunds (order_id, id)");
    for (let i = 0; i < 130; i++) this.insert(10 + ((i * 7) % 25));
  }

  get url() {
    return this.#server.url;
  }

  /** Serves a schema, in place of the one before it and at the same address. */
  async deploy(schema, ...flags) {
    const file = join(this.#folder, "schema.graphqls");
    writeFileSync(file, schema);
    const sources = Object.values(members).map(({ source }) => `--source=${source}=sqlite:${join(this.#folder, source)}.db`);
    await this.#server?.stop();
    const args = ["serve", "--schema", file, "--source-timeout", "14s", ...sources, ...flags];
    this.#server = await start(args, this.#server && new URL(this.url).host);
  }

  /** Stops the server as a deployment would, and returns its exit code and signal. */
  drain() {
    return this.#server.drain();
  }

  /** Adds a row at a minute past midnight. */
  insert(minute) {
    const id = ++this.#made;
    const row = { id, minute, type: types[id % 3], tenant: id % 5 ? "north" : "south", customer: 1 + (id % 4), amountCents: id };
    const { table, time, amount } = members[row.type];
    this.#databases[row.type]
      .prepare(`INSERT INTO ${table} (id, tenant, customer_id, ${time}, ${amount}) VALUES (?, ?, ?, ?, ?)`)
      .run(id, row.tenant, row.customer, new Date(Date.UTC(2025, 0, 1, 0, minute)).toISOString(), row.amountCents);
    this.#rows.push(row);
    return row;
  }

  delete(amountCents) {
    const [row] = this.#rows.splice(this.#rows.findIndex((row) => row.amountCents === amountCents), 1);
    this.#databases[row.type].prepare(`DELETE FROM ${members[row.type].table} WHERE id = ?`).run(row.id);
    return row;
  }

  /** The feed as it should be now. */
  rows() {
    return newestFirst(this.#rows);
  }

  async close() {
    await this.#server.stop();
    for (const database of Object.values(this.#databases)) database.close();
  }
}

export const newestFirst = (rows) => rows.toSorted((a, b) => b.minute - a.minute || b.type.localeCompare(a.type) || b.id - a.id);
export const amounts = (rows) => rows.map((row) => row.amountCents);
