// Package moddiff puts a change of go.mod into words.
package moddiff

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/mod/modfile"
)

// Describe returns a line for each thing that was added to a go.mod, or changed in it. New indirect requirements are only
// counted, but for the libraries that are released with client-go. It returns nothing for a generated go.mod, or if
// either text is none.
func Describe(before, after []byte) []string {
	old, oldErr := modfile.Parse("go.mod", before, nil)
	file, err := modfile.Parse("go.mod", after, nil)
	if oldErr != nil || err != nil || bytes.HasPrefix(after, []byte("// Code generated")) {
		return nil
	}
	had := map[string]string{}
	for _, e := range entries(old) {
		had[e.name] = e.value
	}

	var lines []string
	var indirect int
	for _, e := range entries(file) {
		switch value, existed := had[e.name]; {
		case existed && value != e.value:
			lines = append(lines, fmt.Sprintf("changed %s from %s to %s", e.name, value, e.value))
		case existed:
		case e.onlyCounted:
			indirect++
		default:
			lines = append(lines, strings.TrimSpace("added "+e.name+" "+e.value))
		}
	}
	switch {
	case indirect == 1:
		lines = append(lines, "added 1 indirect requirement")
	case indirect > 1:
		lines = append(lines, fmt.Sprintf("added %d indirect requirements", indirect))
	}
	return lines
}

// entry is one directive of a go.mod.
type entry struct {
	name, value string
	onlyCounted bool
}

func entries(file *modfile.File) (all []entry) {
	if file.Go != nil {
		all = append(all, entry{name: "go", value: file.Go.Version})
	}
	for _, r := range file.Require {
		isKubernetes := r.Mod.Path == "k8s.io/client-go" || strings.HasPrefix(r.Mod.Path, "k8s.io/api")
		all = append(all, entry{name: r.Mod.Path, value: r.Mod.Version, onlyCounted: r.Indirect && !isKubernetes})
	}
	for _, r := range file.Replace {
		all = append(all, entry{name: "replace " + r.Old.String() + " =>", value: r.New.String()})
	}
	for _, tool := range file.Tool {
		all = append(all, entry{name: "tool " + tool.Path})
	}
	return all
}
