package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// A panel is a heading and the sections of the page under it.
type panel struct {
	title    string
	sections []string
}

// row is a heading if it has no label.
type row struct {
	Y           int
	Text, Label string
	// Width is that of the bar. Its interval reaches from Low to High.
	Width, Low, High float64
	// Missed is true if the whole interval lies beyond a target.
	Missed bool
}

const (
	rowHeight = 24
	peerWidth = 150
	// A longer bar would leave the picture. Its label still tells the truth.
	longest = 3.2
)

// barOf returns the bar for a row of a table, and false if that has no ratio with an interval.
func barOf(cells map[string]string) (row, bool) {
	var mean, low, high float64
	if _, err := fmt.Sscanf(cells["ratio"], "%g (%g to %g)", &mean, &low, &high); err != nil {
		return row{}, false
	}
	width := func(share float64) float64 { return peerWidth * min(share, longest) }
	return row{
		Text: cells[""], Label: report.Format(100*mean, "%"),
		Width: width(mean), Low: width(low), High: width(high),
		Missed: strings.HasSuffix(cells["target"], ": MISSED"),
	}, true
}

// draw shows each figure that has an interval as a share of its peer's, which puts all units on one scale.
func draw(from page, panels []panel) ([]byte, error) {
	var rows []row
	y := rowHeight
	for _, p := range panels {
		y += rowHeight * 3 / 2
		rows = append(rows, row{Y: y, Text: p.title})
		for _, section := range p.sections {
			table, err := from.table(section)
			if err != nil {
				return nil, err
			}
			for _, cells := range table {
				if bar, ok := barOf(cells); ok {
					y += rowHeight
					bar.Y = y
					rows = append(rows, bar)
				}
			}
		}
	}
	var svg bytes.Buffer
	err := template.Must(template.New("").Parse(chartTemplate)).Execute(&svg, map[string]any{
		"Rows":      rows,
		"Height":    y + rowHeight,
		"PeerWidth": peerWidth,
	})
	return svg.Bytes(), err
}
