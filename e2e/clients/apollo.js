import { createHash } from "node:crypto";
import { ApolloClient, CombinedGraphQLErrors, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { relayStylePagination } from "@apollo/client/utilities";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

export function createClient(uri) {
  return new ApolloClient({
    link: new PersistedQueryLink({ sha256, useGETForHashedQueries: true }).concat(new HttpLink({ uri })),
    cache: new InMemoryCache({
      possibleTypes: { Activity: ["Order", "Refund", "Dispute"] },
      typePolicies: { Query: { fields: { activity: relayStylePagination(["filter", "orderBy", "seek"]) } } },
    }),
  });
}

export const FEED = gql`
  query Feed($filter: ActivityFilter, $after: String) {
    activity(first: 20, after: $after, filter: $filter) {
      edges { cursor node { id ... on Activity { amountCents } } }
      pageInfo { hasNextPage endCursor }
    }
  }
`;

// feed is what useQuery or watchQuery returns.
export async function loadMore(feed, pageInfo) {
  try {
    await feed.fetchMore({ variables: { after: pageInfo.endCursor } });
  } catch (error) {
    const stale = CombinedGraphQLErrors.is(error) && error.errors.some((e) => e.extensions?.code?.startsWith("CURSOR_"));
    if (!stale) throw error;
    await feed.refetch();
  }
}
