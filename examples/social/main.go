// This command fills a database with made-up rows, and runs riffle serve on it. The API itself is all in the schema.
// Run it from the repository's root:
//
//	go run ./examples/social
package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/golang-jwt/jwt/v5"
	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	_ "modernc.org/sqlite"             // the "sqlite" driver

	"github.com/riffle-graphql/riffle/internal/cli"
)

const here = "examples/social"

// minRows gives enough accounts for two of them to follow 500 each.
const minRows = 60_000

var (
	address  = flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	postgres = flag.String("postgres", "", "the URL of an empty PostgreSQL database, to use in place of SQLite")
	rows     = flag.Int("rows", minRows, "about how many rows to make up")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if _, err := os.Stat(here); err != nil {
		return errors.New("run this from the repository's root: go run ./" + here)
	}
	if *rows < minRows {
		return fmt.Errorf("-rows is %d; give at least %d", *rows, minRows)
	}
	folder, err := os.MkdirTemp("", "riffle-social-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "social.db")
	engine, driver, name, url := "sqlite", "sqlite", file, "sqlite:"+file
	if *postgres != "" {
		engine = "postgres"
		driver = "pgx"
		name = *postgres
		url = *postgres
	}
	fmt.Println("Making up rows…")
	if err := fill(ctx, engine, driver, name); err != nil {
		return fmt.Errorf("cannot fill the database, which must be empty: %w", err)
	}
	if engine == "sqlite" {
		fmt.Println("The database is", file)
	}

	secret := rand.Text() + rand.Text()
	if err := printHeaders(secret); err != nil {
		return err
	}
	if err := os.Setenv("RIFFLE_JWT_SECRET", secret); err != nil {
		return err
	}
	args := []string{"riffle", "serve", "--schema", here + "/schema.graphqls", "--schema", here + "/" + engine, "--source", "main=" + url, "--listen", *address}
	if cli.Run(ctx, args, os.Stdout, os.Stderr) != 0 {
		return errors.New("riffle serve failed")
	}
	return nil
}

func fill(ctx context.Context, engine, driver, name string) error {
	text, err := script(here, engine, *rows)
	if err != nil {
		return err
	}
	db, err := sql.Open(driver, name)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, text)
	return err
}

// script returns the statements that make the tables, their rows and their indexes, from the files in a folder.
func script(folder, engine string, rows int) (string, error) {
	text := fmt.Sprintf("CREATE TEMP VIEW wanted AS SELECT %d AS total;\n", rows)
	for _, name := range []string{engine + "/series.sql", "tables.sql", "rows.sql", "indexes.sql", engine + "/indexes.sql"} {
		content, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			return "", err
		}
		text += string(content)
	}
	return text + "ANALYZE;", nil
}

// caller is one of the accounts that rows.sql describes.
type caller struct{ handle, id, role string }

var (
	busy  = caller{"busy", "1", "user"}
	quiet = caller{"quiet", "2", "user"}
	empty = caller{"empty", "3", "user"}
	admin = caller{"admin", "4", "admin"}
)

func (c caller) token(secret string) (string, error) {
	claims := jwt.MapClaims{"sub": c.id, "role": c.role, "exp": time.Now().Add(24 * time.Hour).Unix()}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}

func printHeaders(secret string) error {
	fmt.Println("To sign in, paste one of these into GraphiQL's Headers:")
	for _, c := range []caller{busy, quiet, empty, admin} {
		token, err := c.token(secret)
		if err != nil {
			return err
		}
		fmt.Printf("  %-5s  {\"Authorization\": \"Bearer %s\"}\n", c.handle, token)
	}
	return nil
}
