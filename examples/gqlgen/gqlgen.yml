schema:
  - graph/*.graphqls
exec:
  filename: graph/generated.go
  package: graph
model:
  filename: graph/model/models_gen.go
  package: model
resolver:
  layout: follow-schema
  dir: graph
  package: graph
autobind:
  - github.com/riffle-graphql/riffle/examples/gqlgen/graph/model
models:
  ID:
    model:
      - github.com/99designs/gqlgen/graphql.IntID
  Cursor:
    model: github.com/99designs/gqlgen/graphql.String
  Timestamp:
    model: github.com/99designs/gqlgen/graphql.Time
omit_complexity: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true
