package main

import (
	"fmt"
	"regexp"
	"strings"
)

const sectionEnd = "<!-- end -->"

// page is the text of performance.md. Each part of the benchmarks has a section between two comments.
type page string

func sectionStart(name string) string { return "<!-- bench: " + name + " -->\n" }

// split returns a section's text, and what stands around it.
func (p page) split(name string) (before, text, after string, err error) {
	at := regexp.MustCompile("(?s)" + sectionStart(name) + "(.*?)" + sectionEnd).FindStringSubmatchIndex(string(p))
	if at == nil {
		return "", "", "", fmt.Errorf("performance.md has no place for these figures: add the lines\n%s%s", sectionStart(name), sectionEnd)
	}
	return string(p[:at[2]]), string(p[at[2]:at[3]]), string(p[at[3]:]), nil
}

// fill replaces a section's text.
func (p *page) fill(name, text string) error {
	before, _, after, err := p.split(name)
	if err == nil {
		*p = page(before + text + after)
	}
	return err
}

// table returns the rows of a section's table, each by the headings of its cells.
func (p page) table(name string) ([]map[string]string, error) {
	_, text, _, err := p.split(name)
	var headings []string
	var rows []map[string]string
	for line := range strings.Lines(text) {
		line, isRow := strings.CutPrefix(line, "| ")
		if !isRow {
			continue
		}
		cells := strings.Split(strings.TrimSuffix(line, " |\n"), " | ")
		if headings == nil {
			headings = cells
			continue
		}
		if len(cells) != len(headings) {
			return nil, fmt.Errorf("the table %s has %d columns, and a row of %d: measure it again", name, len(headings), len(cells))
		}
		row := map[string]string{}
		for i, cell := range cells {
			row[headings[i]] = cell
		}
		rows = append(rows, row)
	}
	return rows, err
}

func markdown(rows [][]string) string {
	var table strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&table, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&table, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
	return table.String()
}
