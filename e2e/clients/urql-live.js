import { Client, fetchExchange, gql, subscriptionExchange } from "@urql/core";
import { cacheExchange } from "@urql/exchange-graphcache";
import { relayPagination } from "@urql/exchange-graphcache/extras";
import { applyUpdate } from "./live.js";
import { dropLaterPages, FEED } from "./urql.js";

export const LIVE = gql`
  subscription LiveFeed($filter: ActivityFilter) {
    activity(first: 20, filter: $filter) {
      reset order removed
      page { edges { cursor node { id amountCents } } pageInfo { hasNextPage endCursor } }
    }
  }
`;

// Joins the cached pages, and writes the updated list as the first of them, which drops the others.
function updateFeed(result, { filter }, cache) {
  const pageAfter = (after) => cache.readQuery({ query: FEED, variables: { filter, after } })?.activity;
  let list = pageAfter();
  if (!list) return;
  for (let next; list.pageInfo.hasNextPage && (next = pageAfter(list.pageInfo.endCursor)); ) {
    list = { ...next, edges: [...list.edges, ...next.edges] };
  }
  cache.updateQuery({ query: FEED, variables: { filter } }, (feed) => ({ ...feed, activity: applyUpdate(list, result.activity) }));
}

// streams is a client of graphql-ws or of graphql-sse.
export function createClient(url, streams) {
  const cache = cacheExchange({
    keys: { ActivityUpdate: () => null },
    resolvers: { Query: { activity: relayPagination() } },
    updates: { Query: { activity: dropLaterPages }, Subscription: { activity: updateFeed } },
  });
  const forwardSubscription = (request) => ({ subscribe: (sink) => ({ unsubscribe: streams.subscribe(request, sink) }) });
  return new Client({ url, exchanges: [cache, subscriptionExchange({ forwardSubscription }), fetchExchange] });
}
