package main

import (
	"flag"
	"fmt"
)

var socialScale = flag.Float64("social", 1, "the scale of the timeline's data: 1 is 2,000,000 posts, and the least is 0.02")

const homeOf = "SELECT created_at, id FROM posts WHERE author_id IN (SELECT followee_id FROM follows WHERE follower_id = "

var timelines = []workload{
	{name: "t1", title: "Following 500 busy accounts", file: "t1", positions: homeOf + "1) ORDER BY 1 DESC, 2 DESC", identify: byKey},
	{name: "t2", title: "Following 500 silent accounts", file: "t2", positions: homeOf + "2) ORDER BY 1 DESC, 2 DESC", identify: byKey},
}

// timeline has a database of its own.
func (b *bench) timeline(workloads []workload) {
	defer func(orders string) { b.postgres = orders }(b.postgres)
	b.postgres = b.startPostgres("bench/timeline/social.sql", *socialScale)
	servers := []*server{b.riffle("Riffle", "bench/timeline/schema.graphqls", "main="+b.postgres), b.postGraphile("timeline.sql")}
	heading("Requests a second", "Riffle", "PostGraphile", "The usual SQL, bare", "Times PostGraphile")
	for _, w := range workloads {
		s := append(b.subjects(w, servers...), b.floor(w))
		b.measure(clients, s...)
		fmt.Printf("| %s | %s | %s | %s | %.1f |\n", w, s[0], s[1], s[2], s[0].median()/s[1].median())
	}
}
