package live

import (
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// Watcher knows of writes, so it can have pages read sooner than polling would, and less often.
//
// Its methods are called under the hub's lock. They must be quick, and must not call [Page.Wake].
type Watcher interface {
	// Watch is called after each read of a page, and returns when to read it again at the latest. poll is when
	// polling would. A write that was made since the read began may not be in it.
	Watch(p *Page, read *Footprint, poll time.Time) time.Time
	// Forget is called when a page has lost its last subscriber.
	Forget(p *Page)
}

// Footprint is what one read of a page touched. Reads is set only for a hub that has a [Watcher].
type Footprint struct {
	Began time.Time
	// Failed is true if the page or any of its calls failed.
	Failed bool
	// Reads holds all that was asked of the sources: for the page, its parent, its counts and its relations.
	Reads []SourceRead
}

// SourceRead is a read, with the name of its source and its answer.
type SourceRead struct {
	Source string
	connection.Read
	Rows connection.Rows
}
