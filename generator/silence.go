package generator

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// silencer knows the warnings that a project has asked not to see.
type silencer struct {
	proj *project.Project
	// lines holds the files that have warnings, by absolute name.
	lines map[string][]string
}

// silence drops the warnings that ctrlgen.yaml names, and those that have +ctrlgen:ignore beside them.
func silence(proj *project.Project, diags *diag.List) {
	s := silencer{proj: proj, lines: map[string][]string{}}
	diags.Drop(func(d *diag.Diagnostic) bool { return d.Warning && (s.configured(d) || s.marked(d)) })
}

func (s silencer) configured(d *diag.Diagnostic) bool {
	for _, ignored := range s.proj.Config.IgnoreWarnings {
		place := s.proj.Rel(s.proj.Abs(ignored.File.Value))
		if strings.Contains(d.Message, ignored.Text.Value) && project.Within(s.proj.Rel(d.Pos.Filename), place) {
			return true
		}
	}
	return false
}

var ignoreComment = regexp.MustCompile(`(?://|#)\s*(\+` + marker.Ignore + `(?:=.*)?)$`)

func (s silencer) marked(d *diag.Diagnostic) bool {
	name := d.Pos.Filename
	if !filepath.IsAbs(name) {
		return false
	}
	if s.lines[name] == nil {
		content, _ := os.ReadFile(name) // a file that is not on disk has no marker
		s.lines[name] = strings.Split(string(content), "\n")
	}
	return slices.ContainsFunc(linesBeside(s.lines[name], d.Pos.Line-1), func(line string) bool {
		found := ignoreComment.FindStringSubmatch(strings.TrimSpace(line))
		return found != nil && strings.Contains(d.Message, marker.Value(found[1]))
	})
}

// linesBeside returns a line, and the comment that it is part of or that stands above it. A declaration also has the
// one block above its doc comment, as for all markers.
func linesBeside(lines []string, at int) []string {
	if at < 0 || at >= len(lines) {
		return nil
	}
	isBlank := func(i int) bool { return i >= 0 && strings.TrimSpace(lines[i]) == "" }
	isComment := func(i int) bool {
		if i < 0 || i >= len(lines) {
			return false
		}
		text := strings.TrimSpace(lines[i])
		return strings.HasPrefix(text, "//") || strings.HasPrefix(text, "#")
	}
	first, last := at, at
	for isComment(first - 1) {
		first--
	}
	if isComment(at) {
		for isComment(last + 1) {
			last++
		}
	} else if isBlank(first - 1) {
		first--
		for isComment(first - 1) {
			first--
		}
	}
	return lines[first : last+1]
}
