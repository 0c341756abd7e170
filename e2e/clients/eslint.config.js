import graphql from "@graphql-eslint/eslint-plugin";

// The page of a live list's event takes no arguments, since the subscription has them.
const relayArguments = graphql.rules["relay-arguments"];
const isLivePage = (name) => name.value === "page" && name.parent.parent.name.value.endsWith("Update");
const exceptLivePages = {
  ...relayArguments,
  create(context) {
    const report = (problem) => isLivePage(problem.node) || context.report(problem);
    return relayArguments.create(Object.create(context, { report: { value: report } }));
  },
};

export default [
  {
    files: ["**/*.graphql"],
    languageOptions: { parser: graphql.parser, parserOptions: { graphQLConfig: { schema: "public.graphql" } } },
    plugins: { "@graphql-eslint": { rules: { ...graphql.rules, "relay-arguments": exceptLivePages } } },
    rules: {
      ...graphql.configs["flat/schema-relay"].rules,
      "@graphql-eslint/relay-edge-types": ["error", { listTypeCanWrapOnlyEdgeType: false }],
    },
  },
];
