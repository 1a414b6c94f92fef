package marker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// Find returns the entries that a name stands for: itself and those below it, or else all that contain it.
// The name may be written as in source, with its plus sign and arguments.
func Find(name string, entries []*Entry) ([]*Entry, error) {
	name = strings.TrimPrefix(strings.TrimLeft(name, "/ "), "+")
	head, _, _ := strings.Cut(name, "=")
	wanted := strings.ToLower(strings.TrimSuffix(head, ":"))
	for _, matches := range []func(have string) bool{
		func(have string) bool { return have == wanted || strings.HasPrefix(have, wanted+":") },
		func(have string) bool { return head != name && strings.HasPrefix(wanted, have+":") },
		func(have string) bool { return strings.Contains(have, wanted) },
	} {
		found := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return !matches(strings.ToLower(e.Name)) })
		if len(found) > 0 {
			return found, nil
		}
	}
	if meant := meantBy(name, head, entries); meant != nil {
		return nil, fmt.Errorf("unknown marker +%s\n\tdid you mean +%s?", head, meant.Name)
	}
	return nil, fmt.Errorf("unknown marker +%s\n\t`ctrlgen markers` lists them all", head)
}

// meantBy returns the entry that a name is a misspelling of, or nil. head lacks the name's value, and may be only the last
// segment of a validation marker.
func meantBy(name, head string, entries []*Entry) *Entry {
	if guess, _ := Misspelt("+"+name, entries); guess.Meant != nil {
		return guess.Meant
	}
	e := nearest([]string{"kubebuilder", "validation", head}, entries, true)
	if e == nil || diag.Distance(head, e.lastSegment()) > 2 {
		return nil
	}
	return e
}
