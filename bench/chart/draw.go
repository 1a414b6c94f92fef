package main

import (
	"bytes"
	_ "embed"
	"strconv"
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
	Width       float64
	// Shortfall is the verdict on a target that is not met.
	Shortfall string
}

const (
	rowHeight = 24
	peerWidth = 320
	// A longer bar would leave the picture. Its label still tells the truth.
	longest = 1.25
)

// barOf returns the bar for a row of a table, and false if that has no ratio.
func barOf(cells map[string]string) (row, bool) {
	mean, _, _ := strings.Cut(cells["ratio"], " ")
	share, err := strconv.ParseFloat(mean, 64)
	bar := row{Text: cells[""], Label: report.Format(100*share, "%"), Width: peerWidth * min(share, longest)}
	if _, verdict, _ := strings.Cut(cells["target"], ": "); verdict != "met" {
		bar.Shortfall = strings.ToLower(verdict)
	}
	return bar, err == nil
}

// draw shows each figure of the page as a share of its peer's, which puts all units on one scale.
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
