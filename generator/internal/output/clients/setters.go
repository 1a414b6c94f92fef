package clients

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	gengotypes "k8s.io/gengo/v2/types"
)

// The JSON options that a member may need in the place of upstream's omitempty.
const (
	quoted     = "omitempty,string"
	sendsEmpty = "omitzero"
)

// optionsTag notes a member's options in a tag that upstream does not read.
func optionsTag(options string) string { return " options:" + strconv.Quote(options) }

func optionsOf(m gengotypes.Member) string { return reflect.StructTag(m.Tags).Get("options") }

func keyOf(m gengotypes.Member) string {
	key, _, _ := strings.Cut(reflect.StructTag(m.Tags).Get("json"), ",")
	return key
}

// tagPatches give the fields of an apply configuration their options.
func (r *run) tagPatches(t *gengotypes.Type) []patch {
	if fromCRD, ok := r.lossless[t]; ok {
		return fromCRD.tags
	}
	var patches []patch
	for _, m := range t.Members {
		tag := func(options string) string { return "`json:\"" + keyOf(m) + "," + options + "\"`" }
		if optionsOf(m) != "" {
			patches = append(patches, patch{tag("omitempty"), tag(optionsOf(m))})
		}
	}
	return patches
}

// withSetters returns a copy of an embedded struct from which upstream writes the right setters for its holder. A member
// without tags gets no setter. The keys in hidden are those of outer structs, and optional is true below a pointer.
func withSetters(t *gengotypes.Type, hidden []string, optional bool) *gengotypes.Type {
	view := *t
	view.Members = nil
	hiddenBelow := slices.Clone(hidden)
	for _, m := range t.Members {
		hiddenBelow = append(hiddenBelow, keyOf(m))
	}
	for _, m := range t.Members {
		inline := m.Embedded && keyOf(m) == ""
		switch {
		case m.Tags == "":
		case !inline && slices.Contains(hidden, keyOf(m)):
			m.Tags = ""
		case inline:
			m.Type = withSetters(m.Type, hiddenBelow, optional)
			if optional { // upstream allocates only the struct that declares a field
				view.Members = append(view.Members, promoted(m.Type, t)...)
				m.Tags = ""
			}
		case m.Embedded:
			m.Type = withSetters(m.Type, nil, true)
		}
		view.Members = append(view.Members, m)
	}
	return &view
}

// promoted returns the members of an inlined struct that Go reaches by their names through its holder.
func promoted(inlined, holder *gengotypes.Type) []gengotypes.Member {
	return slices.DeleteFunc(slices.Clone(inlined.Members), func(m gengotypes.Member) bool {
		return slices.ContainsFunc(holder.Members, func(own gengotypes.Member) bool {
			sibling := own.Embedded && own.Type.Name != inlined.Name && hasMember(own.Type, m.Name)
			return own.Name == m.Name || sibling
		})
	})
}

func hasMember(t *gengotypes.Type, name string) bool {
	return slices.ContainsFunc(t.Members, func(m gengotypes.Member) bool { return m.Name == name })
}

// correctSetters visits the members in the order in which upstream writes their setters, one for each name. allocate is
// the method that allocates t, if it is embedded by pointer.
func correctSetters(code []byte, t *gengotypes.Type, allocate string, seen map[string]bool) ([]byte, error) {
	for _, m := range t.Members {
		if m.Tags == "" || seen[m.Name] {
			continue
		}
		seen[m.Name] = true
		var err error
		switch {
		case m.Embedded && keyOf(m) == "":
			code, err = correctSetters(code, m.Type, allocate, seen)
		case m.Embedded:
			inner := "ensure" + m.Type.Name.Name + "ApplyConfigurationExists()"
			code, err = correctSetters(code, m.Type, inner, seen)
			if err == nil && allocate != "" {
				code, err = applyPatches(code, []patch{{inner + " {\n", inner + " {\nb." + allocate + "\n"}})
			}
		case optionsOf(m) == sendsEmpty:
			code, err = keepEmpty(code, m)
		}
		if err != nil {
			return nil, err
		}
	}
	return code, nil
}

// keepEmpty makes the setter of a list or a map tell an empty argument from nil, as the field's JSON does.
func keepEmpty(code []byte, m gengotypes.Member) ([]byte, error) {
	start := bytes.Index(code, []byte(") With"+m.Name+"("))
	if start < 0 {
		return nil, upstreamChanged("no longer writes With%s", m.Name)
	}
	setter, _, _ := strings.Cut(string(code[start:]), "return b\n")
	change := patch{"len(entries) > 0", "entries != nil"}
	if m.Type.Kind == gengotypes.Slice {
		const loop = "for i := range values {"
		elem := strings.TrimPrefix(between(setter, "(values ...", ") *"), "*")
		field := between(setter, "append(", ",")
		change = patch{loop, fmt.Sprintf("if %[1]s == nil && values != nil {\n%[1]s = []%s{}\n}\n%s", field, elem, loop)}
	}
	corrected, err := applyPatches([]byte(setter), []patch{change})
	return slices.Concat(code[:start], corrected, code[start+len(setter):]), err
}

func between(text, open, end string) string {
	_, rest, _ := strings.Cut(text, open)
	inside, _, _ := strings.Cut(rest, end)
	return inside
}
