package exporttest

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// killUntilDone runs an export again and again until it succeeds. It kills each process a random time after
// it has made a random amount of progress, which may be none, and returns how many it killed midway.
func (s *shop) killUntilDone(rng *rand.Rand, total int, progress func() int, args ...string) (midway int) {
	for {
		from := progress()
		goal, p := from+rng.IntN(total/3), s.start(nil, args...)
		// Once all is written, the last steps take their turn to be interrupted.
		if p.await(func() bool { return progress() >= min(goal, total) }) && (from < total || rng.IntN(2) == 0) {
			time.Sleep(time.Duration(rng.IntN(20_000)) * time.Microsecond)
			_ = p.Process.Kill() // it may have ended
		}
		switch status := p.status(); {
		case status == 0:
			return midway
		case status > 0:
			s.t.Fatalf("the export failed: %s", &p.log)
		case progress() > from:
			midway++
		}
	}
}

func TestKillingAnExportToAFile(t *testing.T) {
	s := newShop(t, 500)
	midway := 0
	for stream, name := range []string{"a.ndjson", "b.csv"} {
		want := s.export("--format", name[2:])
		size := func() int {
			if info, err := os.Stat(s.path(name)); err == nil {
				return int(info.Size())
			}
			return 0
		}
		midway += s.killUntilDone(testkit.Rand(t, uint64(stream)), len(want), size, "--out", s.path(name), "--batch-size", "7")
		same(t, name, want, read(t, s.path(name)))
		s.export("--out", s.path(name), "--verify")
	}
	if t.Logf("%d kills midway", midway); midway < 2 {
		t.Error("too few to prove anything")
	}
}

func TestKillingAnExportToATable(t *testing.T) {
	s := newShop(t, 500)
	s.export("--into", "shop.unbroken")
	midway := 0
	for stream := range uint64(2) { // a first build, then a rebuild
		rows := func() int { return s.count("SELECT count(*) FROM feed_riffle_next") }
		midway += s.killUntilDone(testkit.Rand(t, stream), 2000, rows, "--into", "shop.feed", "--batch-size", "7")
		const digest = "SELECT count(*) || md5(string_agg(t::text, '' ORDER BY t::text)) FROM "
		same(t, "the table", s.value(digest+"unbroken t"), s.value(digest+"feed t"))
		same(t, "rows in the batches", 2000, s.count("SELECT sum((record->>'count')::int) FROM riffle_batches WHERE name = 'feed'"))
	}
	same(t, "rows served", 2000, len(s.serve(true).walk(object{"first": 100}, nil)))
	if t.Logf("%d kills midway", midway); midway < 2 {
		t.Error("too few to prove anything")
	}
}

// A limit on the size of files fails a write partway, as a full disk does, and needs no privileges.
func TestAFullDisk(t *testing.T) {
	s := newShop(t, 200)
	for name, args := range map[string][]string{
		"a":            {"--batch-size", "50"},
		"b.checkpoint": {"--batch-size", "5", "--fields", "serial"}, // its checkpoint outgrows it
	} {
		want, out := s.export(args...), s.path(name[:1])
		for _, limit := range []string{"40000", "60000"} {
			p := s.start([]string{fileLimit + "=" + limit}, append(args, "--out", out)...)
			if p.status() != 1 || !strings.Contains(p.log.String(), name+": file too large\nRun the same command again") {
				t.Fatalf("with room for %s bytes of %s: %s", limit, name, &p.log)
			}
		}
		s.export(append(args, "--out", out)...)
		same(t, name, want, read(t, out))
	}
	if p := s.start([]string{fileLimit + "=40000"}, "--out", s.path("c"), "--snapshot"); p.status() != 1 || !strings.Contains(p.log.String(), "is incomplete, and cannot resume") {
		t.Errorf("a snapshot said: %s", &p.log)
	}
	s.fails("a snapshot ends with its process", "--out", s.path("c"), "--snapshot")
}
