package systemtest

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// Proxy is toxiproxy in front of one server.
type Proxy struct {
	// URL is the server's, with the proxy's address.
	URL   string
	proxy *toxiproxy.Proxy
}

// NewProxy returns a proxy that works.
func NewProxy(t testing.TB, upstream string) *Proxy {
	t.Helper()
	u, err := url.Parse(upstream)
	Must(t, err)
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(api, u.Scheme, "127.0.0.1:0", u.Host)
	Must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	u.Host = proxy.Listen
	return &Proxy{URL: u.String(), proxy: proxy}
}

// Hang swallows all replies, and closes nothing.
func (p *Proxy) Hang(t testing.TB) { p.add(t, "timeout", `"timeout": 0`) }

// Reset answers with a TCP reset in place of each reply.
func (p *Proxy) Reset(t testing.TB) { p.add(t, "reset_peer", `"timeout": 0`) }

// Cut closes each connection once so many more bytes of replies have passed.
func (p *Proxy) Cut(t testing.TB, bytes int) { p.add(t, "limit_data", fmt.Sprint(`"bytes": `, bytes)) }

// Heal ends all faults. It closes the connections that hung.
func (p *Proxy) Heal() { p.proxy.Toxics.ResetToxics(context.Background()) }

func (p *Proxy) add(t testing.TB, kind, attributes string) {
	t.Helper()
	_, err := p.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": %q, "attributes": {%s}}`, kind, attributes)))
	Must(t, err)
}
