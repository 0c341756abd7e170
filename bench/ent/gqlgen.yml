schema:
  - ent.graphqls
exec:
  filename: graph/generated.go
  package: graph
autobind:
  - github.com/riffle-graphql/riffle/bench/ent/ent
models:
  ID:
    model: github.com/99designs/gqlgen/graphql.IntID
  Node:
    model: github.com/riffle-graphql/riffle/bench/ent/ent.Noder
omit_complexity: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true
skip_validation: true
