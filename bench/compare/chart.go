package main

import (
	"fmt"
	"strings"
)

// group is one workload's bars.
type group struct {
	title    string
	subjects []*subject
}

func drawChart(servers []*server, groups []group) string {
	const left, longest, bar, gap, top = 170, 500, 14, 12, 44
	colours := []string{"#0b6bcb", "#e08a1e", "#8a8f98"}
	fastest := 0.0
	for _, g := range groups {
		for _, s := range g.subjects {
			fastest = max(fastest, s.median())
		}
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 730 %d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="24" font-weight="bold">Requests a second</text>
`, top+len(groups)*(len(servers)*bar+gap))
	for i, s := range servers {
		fmt.Fprintf(&svg, `<rect x="%d" y="14" width="12" height="12" fill="%s"/><text x="%d" y="24">%s</text>`+"\n", left+i*120, colours[i], left+i*120+17, s.name)
	}
	y := top
	for _, g := range groups {
		fmt.Fprintf(&svg, `<text x="10" y="%d">%s</text>`+"\n", y+len(servers)*bar/2+4, g.title)
		for i, s := range g.subjects {
			width := longest * s.median() / fastest
			fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/><text x="%.0f" y="%d">%s</text>`+"\n",
				left, y, width, bar-2, colours[i], left+width+5, y+bar-4, s)
			y += bar
		}
		y += gap
	}
	return svg.String() + "</svg>\n"
}
