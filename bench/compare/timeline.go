package main

import (
	"flag"
	"fmt"
)

var socialScale = flag.Float64("social", 1, "the scale of the timeline's data: 1 is 2,000,000 posts, and the least is 0.02")

var timelines = []workload{
	{name: "t1", title: "Following 500 busy accounts"},
	{name: "t2", title: "Following 500 silent accounts"},
}

// timeline has a database of its own.
func (b *bench) timeline() {
	defer func(orders string) { b.postgres = orders }(b.postgres)
	b.postgres = b.startPostgres("bench/timeline/social.sql", *socialScale)
	servers := []*server{b.riffle("Riffle", "bench/timeline/schema.graphqls", "main="+b.postgres), b.postGraphile("timeline.sql")}
	heading("Requests a second", "Riffle", "PostGraphile", "The usual SQL, bare", "Times PostGraphile")
	for _, w := range timelines {
		if chosen(w.name) {
			s := append(b.subjects(w, servers...), b.floor(w))
			b.measure(clients, s...)
			fmt.Printf("| %s | %s | %s | %s | %.1f |\n", w, s[0], s[1], s[2], s[0].median()/s[1].median())
		}
	}
}
