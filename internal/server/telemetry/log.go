package telemetry

import (
	"context"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"github.com/mattn/go-isatty"
	"go.opentelemetry.io/otel/trace"

	"github.com/riffle-graphql/riffle/internal/server/config"
)

// NewLogger returns a logger that adds the request and trace IDs of a record's context, and hides
// passwords in URLs.
func NewLogger(w io.Writer, settings config.Log) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.Level, ReplaceAttr: hidePasswords}
	if settings.Format == "text" || (settings.Format != "json" && IsTerminal(w)) {
		return slog.New(withIDs{slog.NewTextHandler(w, options)})
	}
	return slog.New(withIDs{slog.NewJSONHandler(w, options)})
}

// NewCommandLogger returns a logger of text for a command that does not serve, whose level may change.
func NewCommandLogger(w io.Writer, level slog.Leveler) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: hidePasswords}))
}

// IsTerminal reports whether a person is likely to read what is written.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

type withIDs struct{ slog.Handler }

func (h withIDs) Handle(ctx context.Context, record slog.Record) error {
	if id := RequestID(ctx); id != "" {
		record.AddAttrs(slog.String("request_id", id))
	}
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		record.AddAttrs(slog.String("trace_id", span.TraceID().String()))
	}
	return h.Handler.Handle(ctx, record)
}

func (h withIDs) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withIDs{h.Handler.WithAttrs(attrs)}
}
func (h withIDs) WithGroup(name string) slog.Handler { return withIDs{h.Handler.WithGroup(name)} }

var (
	urlPassword    = regexp.MustCompile(`(://[^\s:/@]*:)[^\s/]*@`)
	namedParameter = regexp.MustCompile(`(?i)([?&][\w-]*(?:password|secret|token|key)=)[^\s&"]*`)
)

// hidePasswords is a last defence: drivers and HTTP clients quote URLs in their errors.
func hidePasswords(_ []string, attr slog.Attr) slog.Attr {
	var text string
	switch attr.Value.Kind() {
	case slog.KindString:
		text = attr.Value.String()
	case slog.KindAny:
		if err, ok := attr.Value.Any().(error); ok {
			text = err.Error()
		}
	default:
	}
	if strings.Contains(text, "://") {
		text = urlPassword.ReplaceAllString(text, "${1}xxxxx@")
		attr.Value = slog.StringValue(namedParameter.ReplaceAllString(text, "${1}xxxxx"))
	}
	return attr
}
