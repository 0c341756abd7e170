package testdb

import (
	"net/url"
	"testing"
)

// Role makes a PostgreSQL role for this test, and returns its name. Roles belong to the whole server, so the
// name starts with the database's. options are those of CREATE ROLE.
func (db *DB) Role(t testing.TB, name, options string) string {
	t.Helper()
	db.needPostgres(t)
	name = db.Name + "_" + name
	db.Exec(t, "CREATE ROLE "+name+" "+options)
	return name
}

// Login returns the database with the URL of a new user, who may become some roles and has no privileges
// otherwise. [DB.SQL] may still do anything.
func (db *DB) Login(t testing.TB, roles ...string) *DB {
	t.Helper()
	name := db.Role(t, "login", "LOGIN NOINHERIT PASSWORD '"+password+"'")
	for _, role := range roles {
		db.Exec(t, "GRANT "+role+" TO "+name)
	}
	login := *db
	login.URL = withUser(t, db.URL, name)
	return &login
}

// User returns the user in the database's URL.
func (db *DB) User(t testing.TB) string {
	t.Helper()
	address, err := url.Parse(db.URL)
	must(t, err)
	return address.User.Username()
}

func withUser(t testing.TB, text, name string) string {
	t.Helper()
	address, err := url.Parse(text)
	must(t, err)
	address.User = url.UserPassword(name, password)
	return address.String()
}
