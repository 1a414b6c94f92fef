package diag

import (
	"path/filepath"
	"testing"
)

func TestListSortsAndDropsRepeats(t *testing.T) {
	dir := t.TempDir()
	l := List{Dir: dir}
	file := filepath.Join(dir, "a.go")
	l.Warnf(Position{Filename: file, Line: 10, Column: 1}, "later")
	if l.Failed() {
		t.Error("a warning alone counts as a failure")
	}
	for range 2 {
		l.Errorf(Position{Filename: file, Line: 9, Column: 2}, "sooner").Fix("do this\nand that")
	}
	got := l.Sorted()
	if len(got) != 2 || !l.Failed() {
		t.Fatalf("got %v, want an error and a warning", got)
	}
	for i, want := range []string{"a.go:9:2: sooner\n\tdo this\n\tand that", "a.go:10:1: warning: later"} {
		if got[i].String() != want {
			t.Errorf("got %q, want %q", got[i], want)
		}
	}
}

func TestClosest(t *testing.T) {
	candidates := []string{"inputs", "output", "header"}
	for word, want := range map[string]string{
		"input": "inputs", "Output": "output", "haeder": "header", "outptus": "output", "colour": "", "": "",
	} {
		if got := Closest(word, candidates); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestStagesReportTogetherAndFailAlone(t *testing.T) {
	var run List
	first, second := run.Stage(), run.Stage()
	at := func(line int) Position { return Position{Filename: "a.go", Line: line, Column: line} }
	// The order of the stages counts, not that of the goroutines that run them.
	second.Warnf(at(5), "follows from the first").UnlessErrorAt(at(1))
	second.Warnf(at(2), "stands alone").UnlessErrorAt(at(2))
	first.Errorf(at(1), "the cause")
	if first.Err() == nil || second.Err() != nil {
		t.Errorf("the stages ended with %v and %v, want only the first to fail", first.Err(), second.Err())
	}
	got := run.Sorted()
	if len(got) != 2 || got[0].Message != "the cause" || got[1].Message != "stands alone" {
		t.Errorf("got %v, want the cause and the warning that stands alone", got)
	}
}
