package main

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/cli"
	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

type activity struct {
	Type         string `json:"__typename"`
	ID           string
	At           time.Time
	Item, Reason string
	Cents        int
	Order        struct{ Item string }
}

type page struct {
	Nodes    []activity
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
	MissingSources []string
}

// TestTheREADME runs its command and its query, and tries what it suggests.
func TestTheREADME(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	systemtest.Must(t, err)
	block := func(language string) string {
		return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(readme)[1])
	}
	t.Chdir("../..")
	printed := systemtest.Launch(t, append(strings.Fields(block("sh")), "-listen", "127.0.0.1:0"))
	endpoint, query := printed(`"graphql":"(.*?)"`), block("graphql")

	var report strings.Builder
	args := append([]string{"riffle"}, strings.Fields(printed(`go run \. (check .*)\n`))...)
	if status := cli.Run(t.Context(), args, &report, &report); status != 0 || !strings.Contains(report.String(), "0 errors, 0 warnings") {
		t.Errorf("riffle check ended with %d:\n%s", status, &report)
	}

	feed := walk(t, endpoint, query, func(page) {})
	if !slices.IsSortedFunc(feed, func(a, b activity) int { return b.At.Compare(a.At) }) {
		t.Error("the feed is not newest first")
	}
	counts, seen := map[string]int{}, map[string]bool{}
	for _, a := range feed {
		typed := map[string]bool{
			"Order": a.Item != "" && a.Cents > 0, "Refund": a.Cents > 0 && a.Order.Item != "", "Dispute": a.Reason != "" && a.Order.Item != "",
		}
		if !typed[a.Type] || seen[a.ID] {
			t.Errorf("%+v lacks a field, or is repeated", a)
		}
		counts[a.Type]++
		seen[a.ID] = true
	}
	if counts["Order"] != 200 || counts["Refund"] != 40 || counts["Dispute"] != 20 {
		t.Errorf("the feed has %v", counts)
	}

	disputes, err := strconv.Atoi(printed(`disputes is process (\d+)`))
	systemtest.Must(t, err)
	systemtest.Must(t, syscall.Kill(disputes, syscall.SIGSTOP))
	partial := 0
	late := walk(t, endpoint, query, func(p page) {
		if slices.Contains(p.MissingSources, "disputes") {
			partial++
		}
		systemtest.Must(t, syscall.Kill(disputes, syscall.SIGCONT))
	})
	byID := func(a, b activity) int { return strings.Compare(a.ID, b.ID) }
	slices.SortFunc(feed, byID)
	if slices.SortFunc(late, byID); partial == 0 || !slices.Equal(late, feed) {
		t.Errorf("with %d partial pages, a walk gave %d rows that are not the feed's %d", partial, len(late), len(feed))
	}
}

// walk tries a page again if it fails, since a service may time out on a busy machine.
func walk(t *testing.T, endpoint, query string, visit func(page)) (feed []activity) {
	for after, more := "", true; more; {
		var reply struct {
			Data   struct{ Activity page }
			Errors []json.RawMessage
		}
		systemtest.Eventually(t, "a page comes without errors", func() bool {
			response, err := http.Get(endpoint + "?" + url.Values{"query": {query}, "variables": {`{"after":"` + after + `"}`}}.Encode())
			systemtest.Must(t, err)
			defer response.Body.Close()
			reply.Data.Activity, reply.Errors = page{}, nil
			systemtest.Must(t, json.NewDecoder(response.Body).Decode(&reply))
			if reply.Errors != nil && !strings.Contains(string(reply.Errors[0]), "SOURCE_UNAVAILABLE") {
				t.Fatalf("%s", reply.Errors)
			}
			return reply.Errors == nil
		})
		p := reply.Data.Activity
		visit(p)
		feed, after, more = append(feed, p.Nodes...), p.PageInfo.EndCursor, p.PageInfo.HasNextPage
	}
	return feed
}
