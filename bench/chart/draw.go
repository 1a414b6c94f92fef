package main

import (
	"bytes"
	_ "embed"
	"strings"
	"text/template"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// A panel is a heading and the reports under it.
type panel struct {
	title   string
	reports []report.Report
}

// row is a heading if it has no label.
type row struct {
	Y           int
	Text, Label string
	Width       float64
	// Shortfall is the verdict on a target that is not met.
	Shortfall string
}

// draw shows each figure as a share of its peer's, which puts all units on one scale.
func draw(panels []panel) ([]byte, error) {
	const (
		rowHeight = 24
		peerWidth = 320
		// A longer bar would leave the picture. Its label still tells the truth.
		longest = 1.25
	)
	var rows []row
	y := rowHeight
	for _, p := range panels {
		y += rowHeight * 3 / 2
		rows = append(rows, row{Y: y, Text: p.title})
		for _, r := range p.reports {
			for _, f := range r.Figures {
				if f.Peer == nil || *f.Peer == 0 {
					continue
				}
				y += rowHeight
				share := f.Ours / *f.Peer
				if f.Ratio != nil {
					share = f.Ratio.Mean
				}
				shortfall := ""
				if f.Target != "" && !f.Met {
					shortfall = strings.ToLower(f.Verdict())
				}
				rows = append(rows, row{
					Y:         y,
					Text:      f.Work,
					Label:     report.Format(100*share, "%"),
					Width:     peerWidth * min(share, longest),
					Shortfall: shortfall,
				})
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
