// Package report collects a benchmark's figures, prints them, and saves them for the chart.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
)

// Figure is one measurement of ctrlgen, beside its peer or baseline on the same work. Less is better.
type Figure struct {
	Work   string
	Unit   string
	Ours   float64
	Peer   float64 `json:",omitempty"`
	Target string  `json:",omitempty"`
	// Met is false if there is a target and Ours misses it.
	Met bool
}

// Report is the result of one benchmark.
type Report struct {
	Name string
	// Peer names what ctrlgen is compared with.
	Peer    string
	Figures []Figure
}

// Add appends a figure.
func (r *Report) Add(f Figure) { r.Figures = append(r.Figures, f) }

// Print writes the report as a table.
func (r *Report) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\tctrlgen\t%s\tratio\ttarget\t\n", r.Name, r.Peer)
	for _, f := range r.Figures {
		peer, ratio, verdict := "", "", ""
		if f.Peer != 0 {
			peer, ratio = fmt.Sprintf("%.4g %s", f.Peer, f.Unit), fmt.Sprintf("%.3f", f.Ours/f.Peer)
		}
		if f.Target != "" {
			verdict = map[bool]string{true: "met", false: "MISSED"}[f.Met]
		}
		fmt.Fprintf(table, "%s\t%.4g %s\t%s\t%s\t%s\t%s\n", f.Work, f.Ours, f.Unit, peer, ratio, f.Target, verdict)
	}
	return table.Flush()
}

// Save writes the report to <dir>/<name>.json.
func (r *Report) Save(dir string) error {
	content, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, r.Name+".json"), append(content, '\n'), 0o666)
}

// Median returns the middle one of the values, which must not be empty.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
