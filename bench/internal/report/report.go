// Package report collects a benchmark's figures, prints them, and saves them for the chart.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Figure is one measurement of ctrlgen, beside its peer or baseline on the same work. Less is better.
type Figure struct {
	Work string
	Unit string
	Ours float64
	// Peer is at its best, and Default is the peer as it comes. Either is nil if it was not measured.
	Peer, Default *float64 `json:",omitempty"`
	// Ratio is nil unless the sides took turns.
	Ratio  *Ratio `json:",omitempty"`
	Target string `json:",omitempty"`
	// Met is false if there is a target and Ours does not reach it. Undecided is true then if the target lies within the interval.
	Met       bool
	Undecided bool `json:",omitempty"`
}

// Verdict says how a figure stands to its target.
func (f Figure) Verdict() string {
	switch {
	case f.Met:
		return "met"
	case f.Undecided:
		return "not shown"
	}
	return "MISSED"
}

// Report is the result of one benchmark.
type Report struct {
	Name string
	// Peer names what ctrlgen is compared with.
	Peer string
	// Machine is set by Save.
	Machine string
	Figures []Figure
}

// Add appends a figure.
func (r *Report) Add(f Figure) { r.Figures = append(r.Figures, f) }

// Table returns the report as rows of text, the heading first.
func (r *Report) Table() [][]string {
	rows := [][]string{{"", "ctrlgen", r.Peer, "its defaults", "ratio", "target"}}
	for _, f := range r.Figures {
		ratio, target := "", f.Target
		if r := f.Ratio; r != nil && r.Low != r.High {
			ratio = fmt.Sprintf("%s (%s to %s)", Format(r.Mean, ""), Format(r.Low, ""), Format(r.High, ""))
		} else if f.Peer != nil && *f.Peer != 0 {
			ratio = Format(f.Ours / *f.Peer, "")
		}
		if target != "" {
			target += ": " + f.Verdict()
		}
		cell := func(value *float64) string {
			if value == nil {
				return ""
			}
			return Format(*value, f.Unit)
		}
		rows = append(rows, []string{f.Work, cell(&f.Ours), cell(f.Peer), cell(f.Default), ratio, target})
	}
	for column := len(rows[0]) - 1; column > 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}

// Format prints three significant digits, and no exponent.
func Format(value float64, unit string) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // It was just printed.
	return strings.TrimSpace(strconv.FormatFloat(rounded, 'f', -1, 64) + " " + unit)
}

// Print writes the report as a table.
func (r *Report) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\n", r.Name)
	for _, row := range r.Table() {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// Load reads a report that Save wrote.
func Load(dir, name string) (r Report, err error) {
	content, err := os.ReadFile(filepath.Join(dir, name+".json"))
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	return r, err
}

func machine() string {
	model := ""
	info, _ := os.ReadFile("/proc/cpuinfo") // Other systems go without the model.
	if match := regexp.MustCompile(`model name\s*:(.*)`).FindSubmatch(info); match != nil {
		model = " of" + string(match[1])
	}
	return fmt.Sprintf("%d cores%s, %s/%s, %s", runtime.NumCPU(), model, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// Save writes the report to <dir>/<name>.json.
func (r *Report) Save(dir string) error {
	r.Machine = machine()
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
