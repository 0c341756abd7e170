import { graphql, useLazyLoadQuery, usePaginationFragment } from "react-relay";

const query = graphql`
  query FeedQuery($filter: ActivityFilter, $seek: String) {
    ...Feed_query @arguments(first: 20, filter: $filter, seek: $seek)
  }
`;

const fragment = graphql`
  fragment Feed_query on Query
  @refetchable(queryName: "FeedPageQuery")
  @argumentDefinitions(
    first: { type: "Int" }
    after: { type: "String" }
    last: { type: "Int" }
    before: { type: "String" }
    filter: { type: "ActivityFilter" }
    seek: { type: "String" }
  ) {
    activity(first: $first, after: $after, last: $last, before: $before, filter: $filter, seek: $seek)
      @connection(key: "Feed_activity") {
      __id
      edges { node { id amountCents } }
    }
  }
`;

export function useFeed(variables) {
  const feed = usePaginationFragment(fragment, useLazyLoadQuery(query, variables));
  const onComplete = (error) => {
    if (error?.staleCursor) feed.refetch({}, { fetchPolicy: "network-only" });
  };
  return {
    ...feed,
    loadNext: () => feed.loadNext(20, { onComplete }),
    loadPrevious: () => feed.loadPrevious(20, { onComplete }),
  };
}
