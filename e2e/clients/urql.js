import { Client, fetchExchange, gql } from "@urql/core";
import { cacheExchange } from "@urql/exchange-graphcache";
import { relayPagination } from "@urql/exchange-graphcache/extras";
import { persistedExchange } from "@urql/exchange-persisted";

// relayPagination joins every page that it has, so a new first page must drop the later ones.
export function dropLaterPages(_result, args, cache, { fieldName }) {
  if (args.after) return;
  for (const field of cache.inspectFields("Query")) {
    if (field.fieldName === fieldName && field.arguments?.after) cache.invalidate("Query", field.fieldKey);
  }
}

export function createClient(url) {
  const cache = cacheExchange({
    resolvers: { Query: { activity: relayPagination() } },
    updates: { Query: { activity: dropLaterPages } },
  });
  return new Client({ url, exchanges: [cache, persistedExchange(), fetchExchange] });
}

export const FEED = gql`
  query Feed($filter: ActivityFilter, $after: String) {
    activity(first: 20, after: $after, filter: $filter) {
      edges { cursor node { id amountCents } }
      pageInfo { hasNextPage endCursor }
    }
  }
`;

export async function loadMore(client, variables, pageInfo) {
  const result = await client.query(FEED, { ...variables, after: pageInfo.endCursor });
  const stale = result.error?.graphQLErrors.some((e) => e.extensions.code?.startsWith("CURSOR_"));
  return stale ? client.query(FEED, variables, { requestPolicy: "network-only" }) : result;
}
