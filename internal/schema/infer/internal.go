package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// platform is a hosting provider or a tool that keeps PostgreSQL schemas of its own in an application's database.
type platform struct {
	name string
	// schemas are its own wherever they are found.
	schemas []string
	// plainSchemas have names that an application may use too. They are the platform's only in a database that has
	// one of its schemas or one of its signs. A sign is a table, or a table and a column after a space.
	plainSchemas, signs []string
}

var platforms = []platform{
	{
		name:         "Supabase",
		schemas:      []string{"supabase_functions", "supabase_migrations", "_realtime", "_supavisor", "pgsodium", "pgsodium_masks", "graphql_public"},
		plainSchemas: []string{"auth", "storage", "realtime", "vault", "extensions", "graphql", "net", "_analytics"},
		signs: []string{
			"auth.users instance_id", "auth.users raw_user_meta_data", "auth.users encrypted_password", "auth.instances",
			"auth.audit_log_entries", "auth.flow_state", "storage.objects path_tokens", "realtime.subscription claims_role",
		},
	},
	{name: "Nhost", plainSchemas: []string{"auth", "storage"}, signs: []string{"auth.provider_requests", "auth.users ticket_expires_at"}},
	{name: "Neon", schemas: []string{"neon_auth", "neon_migration"}},
	{name: "Heroku", schemas: []string{"heroku_ext", "_heroku"}},
	{name: "Amazon RDS", schemas: []string{"rds_tools", "aws_commons", "aws_s3", "aws_lambda"}},
	{name: "Google Cloud", schemas: []string{"google_ml", "google_vacuum_mgmt"}},
	{name: "Aiven", schemas: []string{"aiven_extras"}},
	{name: "Hasura", schemas: []string{"hdb_catalog", "hdb_views"}},
	{name: "TimescaleDB", schemas: []string{"_timescaledb_internal", "_timescaledb_catalog", "_timescaledb_config", "_timescaledb_cache"}},
	{name: "PgBouncer", schemas: []string{"pgbouncer"}},
	{name: "Graphile", schemas: []string{"graphile_migrate", "graphile_worker"}},
	{name: "pg-boss", schemas: []string{"pgboss"}},
	{name: "Sqitch", schemas: []string{"sqitch"}},
}

// bookkeeping matches the tables in which tools for migrations and replication keep their own state.
var bookkeeping = regexp.MustCompile(`(?i)(^|\.)(` + strings.Join([]string{
	"schema_migrations", "ar_internal_metadata", "django_migrations", "alembic_version", "_prisma_migrations",
	"__drizzle_migrations", "knex_migrations(_lock)?", "kysely_migration(_lock)?", "SequelizeMeta", "typeorm_metadata",
	"mikro_orm_migrations", "pgmigrations", "__EFMigrations(History|Lock)", "flyway_schema_history", "databasechangelog(lock)?",
	"doctrine_migration_versions", "phinxlog", "goose_db_version", "gorp_migrations", "atlas_schema_revisions",
	"_sqlx_migrations", "__diesel_schema_migrations", "seaql_migrations", "d1_migrations", "_cf_(KV|METADATA)", "_litestream_(seq|lock)",
}, "|") + `)$`)

// whyInternal returns the comment on a table that is not the application's, or "". A schema's tables share one.
func (t *table) whyInternal() string {
	if schema, _, qualified := strings.Cut(t.Name, "."); qualified {
		for _, p := range platforms {
			if slices.Contains(p.schemas, schema) || slices.Contains(p.plainSchemas, schema) && p.foundIn(t.siblings) {
				return fmt.Sprintf("The schema %q of %s is left out: it belongs to %s. To serve one of its tables, write its type.", schema, t.source.Name, p.name)
			}
		}
	}
	// Laravel and TypeORM both call theirs "migrations", as an application may one of its own.
	migrations := t.Name == "migrations" && len(t.columns) == 3 &&
		(t.named([]string{"id", "migration", "batch"}) != nil || t.named([]string{"id", "timestamp", "name"}) != nil)
	if migrations || bookkeeping.MatchString(t.Name) {
		return fmt.Sprintf("%s is left out: a tool keeps its own records there. To serve it, write its type.", t)
	}
	return ""
}

func (p platform) foundIn(tables map[string]*table) bool {
	for _, sign := range p.signs {
		name, column, _ := strings.Cut(sign, " ")
		if t := tables[name]; t != nil && (column == "" || t.byName[column] != nil) {
			return true
		}
	}
	for name := range tables {
		if schema, _, qualified := strings.Cut(name, "."); qualified && slices.Contains(p.schemas, schema) {
			return true
		}
	}
	return false
}

// dropInternal leaves out the tables that are not the application's. It comes after the naming, so that no name depends
// on what is recognised as internal: beside Supabase's auth.users, Django's auth_user is AuthUserRow either way.
func (s *schema) dropInternal() {
	s.tables = slices.DeleteFunc(s.tables, func(t *table) bool { return t.internal != "" })
	used := map[*enum]bool{}
	for _, t := range s.tables {
		for _, c := range t.columns {
			used[c.enum] = true
		}
	}
	s.enums = slices.DeleteFunc(s.enums, func(e *enum) bool { return !used[e] })
}
