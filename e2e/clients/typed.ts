// Compiled against what GraphQL Code Generator writes.
import type { ResultOf, VariablesOf } from "@graphql-typed-document-node/core";
import { graphql } from "./gql";

const feed = graphql(`
  query Feed($after: String, $orderBy: ActivitySortInput) {
    activity(first: 20, after: $after, orderBy: $orderBy) {
      edges { node { __typename createdAt ... on Refund { reason } ... on Order { number } } }
      pageInfo { endCursor }
    }
  }
`);

export const next = ({ activity }: ResultOf<typeof feed>): VariablesOf<typeof feed> => ({
  after: activity.pageInfo.endCursor,
  orderBy: { field: "CREATED_AT", direction: "ASC" },
});

export const labels = ({ activity }: ResultOf<typeof feed>): string[] =>
  activity.edges.map(({ node }) => (node.__typename === "Refund" ? node.reason : node.createdAt));

// @ts-expect-error only a Refund has a reason
export const reasons = ({ activity }: ResultOf<typeof feed>) => activity.edges.map(({ node }) => node.reason);

// @ts-expect-error AMOUNT is not an order of this connection
export const byAmount: VariablesOf<typeof feed> = { orderBy: { field: "AMOUNT" } };
