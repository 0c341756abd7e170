import { useMemo } from "react";
import { graphql, useSubscription } from "react-relay";
import { ConnectionHandler, Observable } from "relay-runtime";
import { history } from "../live.js";

// The second argument of Network.create. streams is a client of graphql-ws or of graphql-sse.
export const subscribeBy = (streams) => (operation, variables) =>
  Observable.create((sink) =>
    streams.subscribe(
      { query: operation.text, variables },
      // Relay would end the subscription at an event with no data, which only says that a source is down.
      { ...sink, next: (event) => (event.data ? sink.next(event) : console.warn(event.errors[0].message)) },
    ),
  );

const subscription = graphql`
  subscription LiveFeedSubscription($filter: ActivityFilter) {
    activity(first: 20, filter: $filter) {
      reset order removed
      page { edges { cursor node { id amountCents } } pageInfo { hasNextPage endCursor } }
    }
  }
`;

function update(store, list, event) {
  const page = store.getRootField("activity").getLinkedRecord("page");
  const edges = page.getLinkedRecords("edges").map((edge) => ConnectionHandler.buildConnectionEdge(store, list, edge));
  const rest = history(list.getLinkedRecords("edges"), event, (edge) => edge.getLinkedRecord("node").getDataID());
  list.setLinkedRecords([...edges, ...rest], "edges");
  if (rest.length === 0) list.getLinkedRecord("pageInfo").copyFieldsFrom(page.getLinkedRecord("pageInfo"));
}

// listId is the __id of the feed's connection.
export function useLiveFeed(listId, filter) {
  const updater = (store, data) => update(store, store.get(listId), data.activity);
  useSubscription(useMemo(() => ({ subscription, variables: { filter }, updater }), [listId, filter]));
}
