package generator

import (
	"io"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// catalog returns every marker, with those of reconcilers, which a later stage than the catalog defines.
func catalog() []*marker.Entry {
	var more []*marker.Entry
	for _, def := range declare.Definitions() {
		summary := def.Help.Summary
		_, example, _ := strings.Cut(def.Help.Details, def.Name)
		entry := &marker.Entry{
			Name: def.Name, Dialect: marker.Ctrlgen, Targets: marker.Reconciler, Delegated: true,
			Example: example, Help: strings.ToUpper(summary[:1]) + summary[1:] + ".",
		}
		for field := range def.Output.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("marker"), ",")
			entry.Arguments = append(entry.Arguments, marker.Argument{Name: name, Help: def.Help.FieldHelp[field.Name].Summary, Required: options == ""})
		}
		more = append(more, entry)
	}
	return marker.All(more...)
}

// MarkerNames returns the names of the markers of all three dialects, sorted and without the plus sign.
func MarkerNames() []string {
	var names []string
	for _, entry := range catalog() {
		names = append(names, entry.Name)
	}
	return names
}

// ExplainMarkers writes what the marker of that name does and takes, and the same for those below it. A part of a name
// will do. With no name it lists all markers.
func ExplainMarkers(w io.Writer, name string) error {
	template, data := "docs/markers.txt.tmpl", any(byDialect())
	if name != "" {
		found, err := marker.Find(name, catalog())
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
		dialects = append(dialects, dialect{name, slices.DeleteFunc(catalog(), func(e *marker.Entry) bool { return e.Dialect != name })})
	}
	return dialects
}
