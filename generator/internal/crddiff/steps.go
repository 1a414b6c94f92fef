package crddiff

import "github.com/ctrlgen/ctrlgen/internal/shared/fieldpath"

// Step leads from a schema to a field, or to the element of a list or a map.
type Step struct {
	Key     string
	Element bool
}

// Path spells steps as in .spec.ports[].name.
func Path(steps ...Step) string {
	var path string
	for _, step := range steps {
		path += fieldpath.Format(fieldpath.Step{Key: step.Key, All: step.Element})
	}
	return path
}

// Element returns the schema of a list's items or a map's values, or nil.
func Element(s *props) *props {
	switch {
	case s.Items != nil:
		return s.Items.Schema
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Schema
	}
	return nil
}

// SchemaAt returns the schema that some steps lead to, or nil.
func SchemaAt(s *props, steps []Step) *props {
	for _, step := range steps {
		if step.Element {
			s = Element(s)
		} else {
			s = field(s, step.Key)
		}
		if s == nil {
			return nil
		}
	}
	return s
}

// EditAt changes the schema that some steps lead to, if there is one.
func EditAt(s *props, steps []Step, edit func(*props)) {
	if len(steps) == 0 {
		edit(s)
		return
	}
	next := SchemaAt(s, steps[:1])
	if next == nil {
		return
	}
	EditAt(next, steps[1:], edit)
	if !steps[0].Element {
		s.Properties[steps[0].Key] = *next
	}
}
