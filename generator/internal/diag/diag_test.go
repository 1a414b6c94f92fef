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
