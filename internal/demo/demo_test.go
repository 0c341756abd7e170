package demo_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/client"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/riffle-graphql/riffle/internal/demo"
	"github.com/riffle-graphql/riffle/relay"
)

type edge struct {
	Cursor string
	Node   struct{ ID string }
}

func TestDemo(t *testing.T) {
	var warnings strings.Builder
	app, err := demo.Start(t.Context(), relay.Config{
		CursorKeys: []string{"a key for tests, of 32 characters or more"}, SourceTimeout: time.Minute, Logger: slog.New(slog.NewTextHandler(&warnings, nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer app.Close()
	if warnings.Len() > 0 {
		t.Error(warnings.String())
	}
	server := handler.New(app.Schema)
	server.AddTransport(transport.POST{})
	server.Use(app.Riffle)
	c := client.New(server)
	ask := func(t *testing.T, into any, query string, options ...client.Option) {
		t.Helper()
		if err := c.Post(query, into, options...); err != nil {
			t.Fatalf("%s: %v", query, err)
		}
	}
	page := func(t *testing.T, args string) []edge {
		var r struct{ Activity struct{ Edges []edge } }
		ask(t, &r, `{ activity(`+args+`) { edges { cursor node { id } } } }`)
		return r.Activity.Edges
	}

	t.Run("all kinds come early", func(t *testing.T) {
		var r map[string]any
		ask(t, &r, `{ activity(first: 100) { nodes { __typename customer { name } } } }`)
		text, _ := json.Marshal(r)
		for _, kind := range []string{`"Order"`, `"Refund"`, `"Dispute"`} {
			if !strings.Contains(string(text), kind) {
				t.Errorf("no %s in the first 100 rows", kind)
			}
		}
	})

	t.Run("an or across the databases", func(t *testing.T) {
		type row struct {
			ID       string
			Typename string `json:"__typename"`
			Customer struct{ Country string }
		}
		rows := func(filter string, size int) []row {
			var r struct{ Activity struct{ Nodes []row } }
			ask(t, &r, fmt.Sprintf(`{ activity(first: %d, filter: %s) { nodes { id __typename customer { country } } } }`, size, filter))
			return r.Activity.Nodes
		}
		want := slices.DeleteFunc(rows(`{kinds: [REFUND, DISPUTE]}`, 100), func(r row) bool {
			return r.Typename == "Refund" && r.Customer.Country != "FR"
		})
		got := rows(`{or: [{kinds: [DISPUTE]}, {kinds: [REFUND], country: "FR"}]}`, len(want))
		hasRefund := slices.ContainsFunc(got, func(r row) bool { return r.Typename == "Refund" })
		if !hasRefund || !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})

	t.Run("mutations between pages", func(t *testing.T) {
		before := page(t, "first: 6")
		var placed struct {
			PlaceOrder struct {
				Order struct{ Total string }
				Edge  edge
			}
		}
		ask(t, &placed, `mutation { placeOrder(customer: 1, amountCents: 1205) { order { total } edge { cursor node { id } } } }`)
		order := placed.PlaceOrder.Edge
		const refund = `mutation ($id: ID!) { refundOrder(order: $id) { refund { amountCents order { id } } edge { cursor node { id } } } }`
		var refunded struct {
			RefundOrder struct {
				Refund struct {
					AmountCents int
					Order       struct{ ID string }
				}
				Edge edge
			}
		}
		ask(t, &refunded, refund, client.Var("id", order.Node.ID))
		if r := refunded.RefundOrder.Refund; placed.PlaceOrder.Order.Total != "12.05 EUR" || r.AmountCents != 1205 || r.Order.ID != order.Node.ID {
			t.Errorf("placed %+v, and refunded %+v", placed, r)
		}
		for args, want := range map[string][]edge{
			`first: 3`: {refunded.RefundOrder.Edge, order, before[0]},
			`first: 6, after: "` + order.Cursor + `"`:     before,
			`first: 3, after: "` + before[2].Cursor + `"`: before[3:],
		} {
			if got := page(t, args); !slices.Equal(got, want) {
				t.Errorf("activity(%s) is %v, want %v", args, got, want)
			}
		}

		for query, want := range map[string]string{
			strings.Replace(refund, "$id: ID!", `$id: ID = "`+order.Node.ID+`"`, 1):       "refunded already",
			strings.Replace(refund, "$id: ID!", `$id: ID = "Q3VzdG9tZXI6MQ"`, 1):          "no such order",
			`mutation { placeOrder(customer: 1001, amountCents: 1) { edge { cursor } } }`: "no customer 1001",
			`mutation { placeOrder(customer: 1, amountCents: 0) { edge { cursor } } }`:    "positive",
		} {
			if err := c.Post(query, &struct{}{}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "BAD_USER_INPUT") {
				t.Errorf("%s gives %v", query, err)
			}
		}
	})

	t.Run("examples", func(t *testing.T) {
		if len(demo.Examples()) < 4 {
			t.Error("the examples are missing")
		}
		for _, example := range demo.Examples() {
			if strings.Contains(example.Query, "subscription") { // a browser runs that one, in e2e
				continue
			}
			var r map[string]any
			ask(t, &r, example.Query)
			if text, _ := json.Marshal(r); strings.Contains(string(text), "[]") || strings.Contains(string(text), `"totalCount":0`) {
				t.Errorf("%s gives %s", example.Query, text)
			}
		}
	})
}
