package generator

import (
	"io"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// MarkerNames returns the names of the markers of all three dialects, sorted and without the plus sign.
func MarkerNames() []string {
	var names []string
	for _, entry := range marker.All() {
		names = append(names, entry.Name)
	}
	return names
}

// ExplainMarkers writes what the marker of that name does and takes, and the same for those below it. A part of a name
// will do. With no name it lists all markers.
func ExplainMarkers(w io.Writer, name string) error {
	template, data := "docs/markers.txt.tmpl", any(byDialect())
	if name != "" {
		found, err := marker.Find(name, marker.All())
		if err != nil {
			return err
		}
		template, data = "docs/marker.txt.tmpl", found
	}
	text, err := emit.Parse(template).Text(data)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

type dialect struct {
	Name    string
	Entries []*marker.Entry
}

func byDialect() []dialect {
	var dialects []dialect
	for _, name := range []string{marker.Ctrlgen, marker.ControllerTools, marker.CodeGenerator} {
		dialects = append(
			dialects,
			dialect{name, slices.DeleteFunc(marker.All(), func(e *marker.Entry) bool { return e.Dialect != name })},
		)
	}
	return dialects
}
