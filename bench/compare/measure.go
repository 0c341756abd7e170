package main

import (
	"fmt"
	"log"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// subject is something to measure.
type subject struct {
	// pages is how many different requests it has.
	pages int
	// open gives one client the function that asks for a page, and what ends it.
	open func() (ask func(page int) error, done func(), err error)
	// rates and latencies have a figure for each round: requests a second, and the median request's milliseconds.
	rates, latencies []float64
}

// load keeps clients busy for a period, and returns the milliseconds of each request and the requests a second.
//
// Each client goes round its own share of the pages, so no two requests in flight are equal. All that was begun is
// waited for and counted, so that a slow server is neither short-changed nor left running into the next measurement.
func (b *bench) load(s *subject, clients int, period time.Duration) (latencies []float64, rate float64) {
	asks := make([]func(int) error, clients)
	for i := range asks {
		ask, done, err := s.open()
		b.must(err)
		defer done()
		asks[i] = ask
	}
	var group errgroup.Group
	byClient := make([][]float64, clients)
	start := time.Now()
	for i, ask := range asks {
		group.Go(func() error {
			for page := i; b.ctx.Err() == nil; page += clients {
				sent := time.Now()
				if err := ask(page % s.pages); err != nil {
					return err
				}
				byClient[i] = append(byClient[i], time.Since(sent).Seconds()*1000)
				if time.Since(start) >= period {
					break
				}
			}
			return b.ctx.Err()
		})
	}
	b.must(group.Wait())
	took := time.Since(start)
	latencies = slices.Concat(byClient...)
	return latencies, float64(len(latencies)) / took.Seconds()
}

// measure warms the subjects up, and then takes them in turn for each round. Some may be nil.
func (b *bench) measure(clients int, subjects ...*subject) {
	for _, s := range subjects {
		if s != nil {
			b.load(s, clients, *warmUp)
		}
	}
	b.measureWarm(clients, subjects...)
}

// measureWarm replaces the figures of subjects that have been warmed up.
func (b *bench) measureWarm(clients int, subjects ...*subject) {
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return s == nil })
	for _, s := range subjects {
		s.rates, s.latencies = nil, nil
	}
	for range *rounds {
		for _, s := range subjects {
			latencies, rate := b.load(s, clients, *period)
			s.rates = append(s.rates, rate)
			s.latencies = append(s.latencies, median(latencies))
		}
	}
	for _, s := range subjects {
		log.Printf("  rounds: %.0f", s.rates)
	}
}

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

func (s *subject) median() float64 {
	if s == nil {
		return 0
	}
	return median(s.rates)
}

func (s *subject) String() string {
	switch rate := s.median(); {
	case s == nil:
		return "n/a"
	case rate < 10:
		return fmt.Sprintf("%.1f", rate)
	default:
		return withCommas(int(rate + 0.5))
	}
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
