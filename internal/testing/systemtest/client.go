package systemtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
)

// Client speaks GraphQL to one server.
type Client struct {
	// URL has no path.
	URL string
	// Header goes with each query.
	Header http.Header
	http   *http.Client
}

// NewClient returns a client that keeps its connections open.
func NewClient(url string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 1 << 14, DisableCompression: true}
	return &Client{URL: url, Header: http.Header{}, http: &http.Client{Transport: transport, Timeout: patience}}
}

// Variables are those of a query.
type Variables map[string]any

// Reply is the answer to a query. Its data has the parts that the tests select, by aliases where need be.
type Reply struct {
	Status int         `json:"-"`
	Header http.Header `json:"-"`
	Data   Node
	Errors []struct {
		Message    string
		Extensions struct {
			Code    string
			Sources []string
		}
	}
}

// Code returns the code of the first error, if there is one.
func (r *Reply) Code() string {
	if len(r.Errors) == 0 {
		return ""
	}
	return r.Errors[0].Extensions.Code
}

// Node is any object.
type Node struct {
	Type     string `json:"__typename"`
	ID       string
	Number   int
	Note     string
	List     *Page
	Node     *Node
	Customer *Node
}

// Name is the node's type and number, as in "Order 7".
func (n *Node) Name() string { return fmt.Sprint(n.Type, " ", n.Number) }

// Page is a page of a connection.
type Page struct {
	Edges []struct {
		Cursor string
		Node   Node
	}
	PageInfo       struct{ HasNextPage, HasPreviousPage bool }
	TotalCount     int
	MissingSources []string
}

// Names returns the names of the page's nodes.
func (p *Page) Names() []string {
	names := make([]string, len(p.Edges))
	for i := range p.Edges {
		names[i] = p.Edges[i].Node.Name()
	}
	return names
}

// Post sends a query. It fails only if no GraphQL reply comes back, and never sends it twice.
func (c *Client) Post(ctx context.Context, query string, variables Variables) (*Reply, error) {
	body, err := json.Marshal(map[string]any{"query": query, "variables": variables})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/graphql", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.GetBody = c.Header.Clone(), nil
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return nil, err
	}
	reply := &Reply{Status: response.StatusCode, Header: response.Header}
	return reply, json.Unmarshal(body, reply)
}

// Ask returns the reply to a query, which may have errors.
func (c *Client) Ask(t testing.TB, query string, variables Variables) *Reply {
	t.Helper()
	reply, err := c.Post(t.Context(), query, variables)
	Must(t, err)
	return reply
}

// Query returns the data of a query that must succeed.
func (c *Client) Query(t testing.TB, query string, variables Variables) *Node {
	t.Helper()
	reply := c.Ask(t, query, variables)
	if reply.Errors != nil {
		t.Fatalf("%s\ngave %+v", query, reply.Errors)
	}
	return &reply.Data
}

// Get returns the status and the body of a route.
func (c *Client) Get(t testing.TB, path string) (int, string) {
	t.Helper()
	response, err := c.http.Get(c.URL + path)
	Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Must(t, err)
	return response.StatusCode, string(body)
}
