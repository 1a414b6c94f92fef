package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestThePublishedChartShowsThePublishedTables(t *testing.T) {
	const published = "../../docs"
	docs := t.TempDir()
	if err := os.WriteFile(filepath.Join(docs, "performance.md"), []byte(read(t, published, "performance.md")), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := run(t.TempDir(), docs); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"performance.md", "performance.svg"} {
		if read(t, docs, name) != read(t, published, name) {
			t.Errorf("docs/%s would change with no new figures: run `go -C bench run ./chart`", name)
		}
	}
}

func TestOnePartReplacesItsTableAlone(t *testing.T) {
	results := t.TempDir()
	r := report.Report{Name: "build", Peer: "peer", Figures: []report.Figure{report.Exact("size", "MB", 1, 2).AtMost(0.4)}}
	if err := r.Save(results); err != nil {
		t.Fatal(err)
	}
	p := page(read(t, "../../docs", "performance.md"))
	if err := p.fill("machine", "Measured on an abacus.\n"); err != nil {
		t.Fatal(err)
	}
	other := p
	if err := publish(&other, results); err == nil || !strings.Contains(err.Error(), "two machines") {
		t.Errorf("beside the figures of another machine, the error is %v", err)
	}

	if err := p.fill("machine", "Measured on "+r.Machine+".\n"); err != nil {
		t.Fatal(err)
	}
	before, _, after, _ := p.split("build")
	if err := publish(&p, results); err != nil {
		t.Fatal(err)
	}
	if want := before + markdown(r.Table()) + after; string(p) != want {
		t.Errorf("the page is\n%s", p)
	}
}

func TestOnlyARatioWithAnIntervalGetsABar(t *testing.T) {
	want := row{Text: "time", Label: "50 %", Width: peerWidth * 0.5, Low: peerWidth * 0.25, High: peerWidth * longest, Missed: true}
	if bar, ok := barOf(map[string]string{"": "time", "ratio": "0.5 (0.25 to 9)", "target": "at most 0.2: MISSED"}); !ok || bar != want {
		t.Errorf("the bar is %+v, and should be %+v", bar, want)
	}
	if bar, ok := barOf(map[string]string{"": "time", "ratio": "0.5"}); ok {
		t.Errorf("one run has the bar %+v", bar)
	}
}
