package httpapi

import (
	"fmt"
	"sync"
	"testing"
)

func TestOneCallersFloodLeavesPlacesForOthers(t *testing.T) {
	s := start(t, func(o *Options) { o.Config.Limits.MaxInFlight, o.Config.Auth.Secret = 8, secret })
	var admitted sync.WaitGroup
	occupy := func(caller string) {
		admitted.Go(func() { s.query("{ wait }", "Authorization", bearer(caller)).is(200, `"wait":1`) })
		<-s.entered
	}
	finish := func() {
		for range 8 {
			s.release <- struct{}{}
		}
	}

	for range 8 {
		occupy("bob")
	}
	s.query("{ echo }", "Authorization", bearer("bob")).is(503, "RATE_LIMITED")
	occupy("ada")
	s.query("{ echo }", "Authorization", bearer("eve")).is(503, "RATE_LIMITED")
	finish()
	s.release <- struct{}{}
	admitted.Wait()

	// With no caller over half, the limit is exact.
	for i := range 8 {
		occupy(fmt.Sprint("caller ", i%2))
	}
	s.query("{ echo }", "Authorization", bearer("ada")).is(503, "RATE_LIMITED")
	finish()
	admitted.Wait()
}
