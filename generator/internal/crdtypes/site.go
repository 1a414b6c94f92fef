package crdtypes

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
	"github.com/ctrlgen/ctrlgen/internal/shared/fieldpath"
)

// site is a place in the schema of a kind.
type site struct {
	kind *kind
	// path is the place as ctrlgen.yaml spells it, and is empty at the root.
	path string
	// steps leads there through the YAML.
	steps []string
}

func (s site) property(key string) site {
	return site{s.kind, s.path + fieldpath.Format(fieldpath.Step{Key: key}), slices.Concat(s.steps, []string{"properties", key})}
}

// element is the site of a list's items or a map's values; keyword is the key of their schema.
func (s site) element(keyword string) site {
	return site{s.kind, s.path + "[]", slices.Concat(s.steps, []string{keyword})}
}

func (s site) pos() diag.Position {
	if s.path == "" {
		return s.kind.pos()
	}
	return s.kind.crd.SchemaPos(s.kind.index, s.steps...)
}

func (s site) String() string { return s.kind.name() + s.path }

// overrideText returns the lines of ctrlgen.yaml that apply a setting here.
func (s site) overrideText(setting string) string {
	text := "in " + config.FileName + ":\n  crds:\n    overrides:\n    - kind: " + qualifiedName(s.kind.crd)
	if s.path != "" {
		text += "\n      path: " + s.quotedPath()
	}
	return text + "\n      " + setting
}

// quotedPath returns the path as a string of YAML.
func (s site) quotedPath() string { return "'" + strings.ReplaceAll(s.path, "'", "''") + "'" }

// canonicalPath respells a path as sites do.
func canonicalPath(text string) (string, error) {
	if text == "." {
		return "", nil
	}
	if text != "" && text[0] != '.' && text[0] != '[' {
		text = "." + text
	}
	steps, err := fieldpath.Parse(text)
	return fieldpath.Format(steps...), err
}
