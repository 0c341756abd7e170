# The built-in activity API. After a change to the schema, run: go generate .
schema:
  - schema/*.graphqls
exec:
  filename: graph/generated.go
  package: graph
model:
  filename: graph/model/models_gen.go
  package: model
resolver:
  layout: follow-schema
  dir: resolvers
  package: resolvers
omit_complexity: true
omit_getters: true
omit_resolver_fields: true
omit_root_models: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true
skip_validation: true # the build does it
