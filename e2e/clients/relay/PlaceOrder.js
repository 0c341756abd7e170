import { graphql, useMutation } from "react-relay";

const mutation = graphql`
  mutation PlaceOrderMutation($customer: BigInt!, $amountCents: Int!, $connections: [ID!]!) {
    placeOrder(customer: $customer, amountCents: $amountCents) {
      edge @prependEdge(connections: $connections) {
        cursor
        node { id amountCents }
      }
    }
  }
`;

export const usePlaceOrder = () => useMutation(mutation);
