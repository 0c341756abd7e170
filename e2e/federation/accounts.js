// The other subgraph. It owns Account, refers to Riffle's Order, and has a PageInfo of its own.
import { buildSubgraphSchema } from "@apollo/subgraph";
import { parse } from "graphql";

const typeDefs = parse(`
  extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", import: ["@key", "@shareable"])

  type Query {
    accounts: AccountConnection!
    account(number: Int!): Account
    flagged(numbers: [Int!]!): [Order]!
  }
  type Account @key(fields: "number") { number: Int!  email: String! }
  type Order @key(fields: "number") { number: Int!  flag: String! }
  type AccountConnection { nodes: [Account!]!  pageInfo: PageInfo! }
  type PageInfo @shareable { hasNextPage: Boolean!  hasPreviousPage: Boolean!  startCursor: String  endCursor: String }
`);

const account = ({ number }) => ({ number, email: `account${number}@example.com` });

const resolvers = {
  Query: {
    accounts: () => ({ nodes: [1, 2, 3, 4, 5].map((number) => account({ number })), pageInfo: { hasNextPage: false, hasPreviousPage: false } }),
    account: (_, args) => account(args),
    flagged: (_, { numbers }) => numbers.map((number) => ({ number })),
  },
  Account: { __resolveReference: account },
  Order: { flag: ({ number }) => `flag ${number}` },
};

export const accounts = buildSubgraphSchema([{ typeDefs, resolvers }]);
