package main

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// cost reports what a request takes of Riffle's own process. Other work on the machine moves that less than a rate.
func (b *bench) cost(workloads []workload) {
	servers := []*server{b.standalone()}
	if *baseline != "" {
		servers = append(servers, b.serve(*baseline, "Baseline", benchSchema, "main="+b.postgres))
	}
	heading("For each request", "CPU, µs", "Allocations", "KiB allocated", "Resident, MiB")
	for _, w := range workloads {
		subjects := b.subjects(w, servers...)
		for _, s := range subjects {
			b.load(s, clients, *warmUp)
		}
		cpu, objects, bytes := make([][]float64, len(servers)), make([][]float64, len(servers)), make([][]float64, len(servers))
		for range *rounds {
			for i, s := range servers {
				before := b.usageOf(s)
				latencies, _ := b.load(subjects[i], clients, *period)
				after, requests := b.usageOf(s), float64(len(latencies))
				cpu[i] = append(cpu[i], (after.nanoseconds-before.nanoseconds)/requests)
				objects[i] = append(objects[i], (after.objects-before.objects)/requests)
				bytes[i] = append(bytes[i], (after.bytes-before.bytes)/requests)
			}
		}
		for i, s := range servers {
			fmt.Printf("| %s, %s | %.0f | %.0f | %.1f | %d |\n", w, s.name, median(cpu[i])/1000, median(objects[i]), median(bytes[i])/1024, s.residentMiB())
		}
	}
}

// usage is the CPU time that a process has taken so far, and what it has allocated.
type usage struct{ nanoseconds, objects, bytes float64 }

func (b *bench) usageOf(s *server) usage {
	response, err := http.Get("http://" + s.address + "/metrics")
	b.must(err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	b.must(err)
	metric := func(name string) float64 {
		match := regexp.MustCompile(`(?m)^` + name + ` (.*)`).FindSubmatch(metrics)
		if match == nil {
			b.Fatalf("%s has no metric %s", s.name, name)
		}
		return b.number(string(match[1]))
	}
	used := usage{objects: metric("go_memstats_mallocs_total"), bytes: metric("go_memstats_alloc_bytes_total")}
	// The metric of CPU time is only as fine as the kernel's tick.
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.pid))
	b.must(err)
	for _, thread := range threads {
		used.nanoseconds += b.number(strings.Fields(b.read(thread))[0])
	}
	return used
}

func (b *bench) number(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	b.must(err)
	return n
}
