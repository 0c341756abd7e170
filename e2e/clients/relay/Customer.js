import { graphql, useLazyLoadQuery, usePaginationFragment } from "react-relay";

const query = graphql`
  query CustomerQuery($number: BigInt!) {
    customer(number: $number) { ...Customer_customer }
  }
`;

// Relay fetches further pages of this fragment through node(id).
const fragment = graphql`
  fragment Customer_customer on Customer
  @refetchable(queryName: "CustomerPageQuery")
  @argumentDefinitions(first: { type: "Int", defaultValue: 5 }, after: { type: "String" }, filter: { type: "ActivityFilter" }) {
    name
    activity(first: $first, after: $after, filter: $filter) @connection(key: "Customer_activity") {
      edges { node { id amountCents } }
    }
  }
`;

export const useCustomer = (variables) => usePaginationFragment(fragment, useLazyLoadQuery(query, variables).customer);
