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
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// silencer knows the warnings that a project has asked not to see.
type silencer struct {
	proj   *project.Project
	source *source.Reader
	// lines holds the YAML files that have warnings, by absolute name.
	lines map[string][]string
}

// silence drops the warnings that ctrlgen.yaml names, and those that have +ctrlgen:ignore beside them.
func silence(ws workspace, diags *diag.List) {
	s := silencer{proj: ws.project, source: ws.source.Reader, lines: map[string][]string{}}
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

func (s silencer) marked(d *diag.Diagnostic) bool {
	return slices.ContainsFunc(s.markersAt(d.Pos).Named(marker.Ignore), func(m marker.Marker) bool {
		return strings.Contains(d.Message, m.Value())
	})
}

// markersAt returns the markers that speak of a position. A file that is not on disk has none.
func (s silencer) markersAt(pos diag.Position) marker.List {
	if !filepath.IsAbs(pos.Filename) {
		return nil
	}
	if filepath.Ext(pos.Filename) == ".go" {
		file, err := s.source.Open(pos.Filename)
		if err != nil {
			return nil
		}
		return s.source.MarkersAt(file, pos.Line)
	}
	if s.lines[pos.Filename] == nil {
		content, _ := os.ReadFile(pos.Filename)
		s.lines[pos.Filename] = strings.Split(string(content), "\n")
	}
	return yamlMarkers(s.lines[pos.Filename], pos.Line-1)
}

// yamlMarker matches a line whose comment is the marker. A # in quotes or within a word starts none.
var yamlMarker = regexp.MustCompile(`^(?:(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^#]|\S#)*\s)?#+\s*(\+` + marker.Ignore + `(?:=.*)?)$`)

// yamlMarkers returns the +ctrlgen:ignore markers at the end of a line, and in the comment directly above it.
func yamlMarkers(lines []string, at int) marker.List {
	if at < 0 || at >= len(lines) {
		return nil
	}
	first := at
	for first > 0 && strings.HasPrefix(strings.TrimSpace(lines[first-1]), "#") {
		first--
	}
	var markers marker.List
	for _, line := range lines[first : at+1] {
		if found := yamlMarker.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
			markers = append(markers, marker.Marker{Text: found[1]})
		}
	}
	return markers
}
