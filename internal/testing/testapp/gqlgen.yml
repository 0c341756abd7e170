schema:
  - schema/rows.graphqls
  - schema/app.graphqls
exec:
  filename: graph/generated.go
  package: graph
model:
  filename: graph/models_gen.go
  package: graph
resolver:
  layout: follow-schema
  dir: .
  package: testapp
models:
  Vault:
    model: github.com/riffle-graphql/riffle/internal/testing/testapp/graph.Vault
  ID:
    model:
      - github.com/99designs/gqlgen/graphql.ID
      - github.com/99designs/gqlgen/graphql.Int64
  NoteConnection:
    fields:
      pageCount: {resolver: true}
call_argument_directives_with_null: true
omit_complexity: true
omit_getters: true
omit_root_models: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true
skip_validation: true # the build does it
