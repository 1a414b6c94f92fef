package clients

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	applygen "k8s.io/code-generator/cmd/applyconfiguration-gen/generators"
	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"
)

// The gaps in the text of a setter.
const (
	memberGap   = "\x00member\x00"
	typeGap     = "\x00type\x00"
	receiverGap = "\x00receiver\x00"
)

// plainSetters keeps upstream's text of the setters of plain structs, which has a few forms and differs otherwise only in
// names. Upstream parses a template for each line that it writes, and these lines take most of its time for such a struct.
type plainSetters struct {
	mu     sync.Mutex
	byForm map[setterForm]string
}

// setterForm is what decides a setter's text.
type setterForm struct {
	kind gengotypes.Kind
	// configured is true if the setter takes an apply configuration in the place of the member's own type.
	configured bool
}

// isPlain reports whether a struct is no kind, embeds nothing, and has only members whose form [setterForm] tells.
func isPlain(t *gengotypes.Type) bool {
	isUnusual := func(m gengotypes.Member) bool {
		switch m.Type.Kind {
		case gengotypes.Pointer:
			return m.Type.Elem.Elem != nil
		case gengotypes.Slice:
			return m.Type.Elem.Kind == gengotypes.Pointer
		}
		return false
	}
	isEmbedded := func(m gengotypes.Member) bool { return m.Embedded }
	return !slices.Contains(t.CommentLines, "+genclient") && !slices.ContainsFunc(t.Members, isEmbedded) &&
		!slices.ContainsFunc(t.Members, isUnusual)
}

// generate returns what upstream's generator writes for a plain struct.
func (s *plainSetters) generate(g generator.Generator, c *generator.Context, t *gengotypes.Type) ([]byte, error) {
	members := slices.DeleteFunc(slices.Clone(t.Members), func(m gengotypes.Member) bool {
		tag := reflect.StructTag(m.Tags).Get("json")
		return tag == "" || tag == "-"
	})
	code, fields, err := withoutSetters(g, c, t)
	if err != nil {
		return nil, err
	}
	if len(fields) != len(members) {
		return nil, upstreamChanged("no longer writes the fields of a struct before its setters")
	}
	receiver := c.Namers["public"].Name(gengotypes.Ref(t.Name.Package, t.Name.Name+applygen.ApplyConfigurationTypeSuffix))
	for i, m := range members {
		own, taken := m.Type, fields[i]
		switch own.Kind {
		case gengotypes.Pointer:
			own = own.Elem
		case gengotypes.Slice:
			own, taken = own.Elem, taken.Elem
		}
		spelt := c.Namers["raw"].Name(taken)
		text, err := s.text(setterForm{m.Type.Kind, taken != own}, func() (string, error) { return setterWithGaps(g, c, m, spelt) })
		if err != nil {
			return nil, err
		}
		text = strings.ReplaceAll(text, receiverGap, receiver)
		text = strings.ReplaceAll(text, memberGap, m.Name)
		code = append(code, strings.ReplaceAll(text, typeGap, spelt)...)
	}
	return code, nil
}

func (s *plainSetters) text(form setterForm, write func() (string, error)) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if text, ok := s.byForm[form]; ok {
		return text, nil
	}
	text, err := write()
	if err == nil {
		s.byForm[form] = text
	}
	return text, err
}

// withoutSetters has upstream write a struct and its constructor, and returns the type of each field too. The struct loses
// its members once they are written, so that there is nothing to set.
func withoutSetters(g generator.Generator, c *generator.Context, t *gengotypes.Type) ([]byte, []*gengotypes.Type, error) {
	var code bytes.Buffer
	var fields []*gengotypes.Type
	noting := withNamers(c, namer.NameSystems{"raw": namerFunc(func(field *gengotypes.Type) string {
		fields = append(fields, field)
		return c.Namers["raw"].Name(field)
	})})
	emptied := *t
	err := g.GenerateType(noting, &emptied, writerFunc(func(p []byte) (int, error) {
		if string(p) == "}\n" {
			emptied.Members = nil
		}
		return code.Write(p)
	}))
	return code.Bytes(), fields, err
}

// setterWithGaps has upstream write the setter of one member. spelt is the type that it takes, as its file names that.
func setterWithGaps(g generator.Generator, c *generator.Context, m gengotypes.Member, spelt string) (string, error) {
	withGaps := withNamers(c, namer.NameSystems{
		"public": namerFunc(func(*gengotypes.Type) string { return receiverGap }),
		"raw": namerFunc(func(t *gengotypes.Type) string {
			if prefix, ok := strings.CutSuffix(c.Namers["raw"].Name(t), spelt); ok {
				return prefix + typeGap
			}
			return ""
		}),
	})
	m.Name = memberGap
	var code strings.Builder
	if err := g.GenerateType(withGaps, &gengotypes.Type{Members: []gengotypes.Member{m}}, &code); err != nil {
		return "", err
	}
	const start = "// With" + memberGap
	_, setter, _ := strings.Cut(code.String(), start)
	if !strings.Contains(setter, typeGap) {
		return "", upstreamChanged("no longer writes a setter that takes the type of its field")
	}
	return start + setter, nil
}

func withNamers(c *generator.Context, namers namer.NameSystems) *generator.Context {
	changed := *c
	changed.Namers = maps.Clone(c.Namers)
	maps.Copy(changed.Namers, namers)
	return &changed
}
