import { ApolloLink, gql } from "@apollo/client";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { applyUpdate } from "./live.js";

// streams is a client of graphql-ws or of graphql-sse.
export function addSubscriptions(client, streams) {
  client.setLink(ApolloLink.split(({ operationType }) => operationType === "subscription", new GraphQLWsLink(streams), client.link));
}

const LIVE = gql`
  subscription LiveFeed($filter: ActivityFilter) {
    activity(first: 20, filter: $filter) {
      reset order removed
      page { edges { cursor node { id ... on Activity { amountCents } } } pageInfo { hasNextPage endCursor } }
    }
  }
`;

// feed is what useQuery or watchQuery returns. The result stops the subscription.
export const keepCurrent = (feed, variables) =>
  feed.subscribeToMore({
    document: LIVE,
    variables,
    onError: (error) => console.warn(error.message),
    updateQuery: (_, { complete, previousData, subscriptionData: { data } }) =>
      complete && data ? { ...previousData, activity: applyUpdate(previousData.activity, data.activity) } : undefined,
  });
