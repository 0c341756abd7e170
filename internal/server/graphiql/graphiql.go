// Package graphiql serves the GraphiQL editor from the binary, so that it works offline.
//
// The files under dist are built from the npm packages that bundle/package-lock.json pins:
//
//	cd internal/server/graphiql/bundle && npm ci && npm run build
package graphiql

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

var (
	//go:embed dist/*.gz dist/licenses.txt
	dist embed.FS
	//go:embed page.html
	pageText string
	page     = template.Must(template.New("page").Parse(pageText))
)

// Example is a tab that GraphiQL opens on. The tab takes the name of the query's operation.
type Example struct {
	Query     string `json:"query"`
	Variables string `json:"variables,omitempty"` // JSON text
}

// Settings say what the page offers.
type Settings struct {
	Examples []Example `json:"examples"`
	// Explain is true if the server explains requests, and Watch if its schema may change at any moment.
	Explain bool `json:"explain"`
	Watch   bool `json:"watch"`
}

// Mount adds the editor at /, with its files under /graphiql/. It sends queries to graphql beside it.
// It asks for the settings each time that it serves the page.
func Mount(mux *http.ServeMux, settings func() Settings) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { servePage(w, settings()) })
	mux.Handle("GET /graphiql/graphiql.js", compressed("dist/graphiql.js.gz", "text/javascript; charset=utf-8"))
	mux.Handle("GET /graphiql/graphiql.css", compressed("dist/graphiql.css.gz", "text/css; charset=utf-8"))
	mux.HandleFunc("GET /graphiql/licenses.txt", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, dist, "dist/licenses.txt")
	})
}

func servePage(w http.ResponseWriter, settings Settings) {
	// The editor's dialogs add a style element, which the nonce admits.
	nonce := rand.Text()
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-"+nonce+"'; "+
		"img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	_ = page.Execute(w, struct { // fails only if the browser has left
		Nonce string `json:"nonce"`
		Settings
	}{nonce, settings})
}

// compressed serves a file that is stored in gzip, as it is to the clients that take that.
func compressed(name, contentType string) http.HandlerFunc {
	data, err := dist.ReadFile(name)
	if err != nil {
		panic(err) // the build lacks a file
	}
	etag := sync.OnceValue(func() string {
		sum := sha256.Sum256(data)
		return `W/"` + hex.EncodeToString(sum[:8]) + `"`
	})
	plain := sync.OnceValues(func() ([]byte, error) {
		reader, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(reader)
	})
	return func(w http.ResponseWriter, r *http.Request) {
		header, body := w.Header(), data
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			header.Set("Content-Encoding", "gzip")
		} else {
			var err error
			if body, err = plain(); err != nil {
				http.Error(w, "the embedded file is damaged", http.StatusInternalServerError)
				return
			}
		}
		header.Set("Content-Type", contentType)
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", etag())
		header.Set("Vary", "Accept-Encoding")
		header.Set("X-Content-Type-Options", "nosniff")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	}
}
