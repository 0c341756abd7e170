package telemetry

import (
	"context"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/internal/query/guard"
)

// maxLoggedSQL keeps a line short when a statement has a branch for each of hundreds of parents.
const maxLoggedSQL = 4 << 10

// LogSlow logs each call to a source that takes this long or longer. 0 logs none. Call it before serving.
func (t *Telemetry) LogSlow(after time.Duration) { t.slowAfter = after }

// SlowAfter implements [guard.SlowObserver].
func (t *Telemetry) SlowAfter() time.Duration { return t.slowAfter }

// Slow implements [guard.SlowObserver].
func (t *Telemetry) Slow(ctx context.Context, call guard.SlowCall) {
	attrs := []any{"field", call.Field, "source", call.Source, "table", strings.Join(call.Tables, ", "), "ms", float64(call.Took.Microseconds()) / 1000}
	sql := strings.Join(call.Statements, "; ")
	if len(sql) > maxLoggedSQL {
		sql = strings.ToValidUTF8(sql[:maxLoggedSQL], "") + "…"
	}
	if sql != "" {
		attrs = append(attrs, "sql", sql)
	}
	t.logger.WarnContext(ctx, "slow read", attrs...)
}
