package guard

import (
	"errors"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/query/fault"
)

func TestASlowQueryIsToldFromASourceThatHangs(t *testing.T) {
	guarded(t, nil, func(t *testing.T, s *Source, inner *store) {
		_, err := read(t.Context(), s, "slow")
		if slow, ok := errors.AsType[*fault.Lasting](err); !ok || !strings.Contains(slow.Reason, "took more than 2s") {
			t.Errorf("a slow query gives %#v", err)
		}
		inner.down.Store(true)
		_, err = read(t.Context(), s, "slow")
		if _, lasting := errors.AsType[*fault.Lasting](err); lasting || err == nil {
			t.Errorf("a source that hangs gives %#v", err)
		}
	})
}
