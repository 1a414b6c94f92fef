package crdschema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/types"
	"maps"
	"math"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// checkDefault reports a default that the field's Go type cannot decode, or that hides its zero value. It returns
// false if it has reported one.
func (b *describer) checkDefault(f jsonform.Field, at subject, s *props, holder jsonform.Form) bool {
	pos := b.program.Position(at.pos())
	if err := decodeField(f, s, decode(s.Default.Raw)); err != nil && holder.Reader == nil {
		b.diags.Errorf(pos, "%s cannot decode its own default: %v", at, err).
			Fix("give a default that the Go type reads, or change the type: no client could read an object that got this one")
		return false
	}
	zero, option := omitted(f)
	if hidesUnknownZero(f, s) && !holder.Marshals() {
		b.diags.Warnf(pos, "%s can never store its zero value: %s leaves that out, and the default puts %s in its place", at, option, s.Default.Raw).
			Fix("make it a pointer; or, if the zero value is written as the default, add `// +ctrlgen:ignore`")
		return false
	}
	if zero == "" || holder.Marshals() || b.isScaffolded(f, s) {
		return true
	}
	empty := defaulted(s, decode([]byte(zero)))
	if sameValue(f.Type(), empty, defaulted(s, decode(s.Default.Raw))) || !accepts(s, empty) {
		return true
	}
	remedy := "make it a pointer"
	if basic, ok := f.Type().(*types.Basic); ok {
		remedy = "make it a *" + basic.Name()
	} else if jsonform.Of(f.Type()).Elem != nil {
		remedy = "give it omitzero in place of omitempty, which leaves out only nil"
	}
	const message = "%s can never store %s: %s leaves %[2]s out, and the default puts %[4]s in its place"
	b.diags.Warnf(pos, message, at, zero, option, s.Default.Raw).Fix("%s", remedy)
	return false
}

// hidesUnknownZero is for a scalar with a marshal method that ctrlgen cannot run. It goes by the names of the constants
// that are zero, as LevelInfo is for the default "INFO". A type that has none is taken to have no use for its zero.
func hidesUnknownZero(f jsonform.Field, s *props) bool {
	form := jsonform.Of(f.Type())
	named, isNamed := form.Type.(*types.Named)
	if !isNamed || !form.Marshals() || !f.OmitsZero() || isPointer(f.Type()) {
		return false
	}
	given := strings.ToLower(strings.NewReplacer("-", "", "_", "", `"`, "").Replace(string(s.Default.Raw)))
	hasZero := false
	scope := named.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		c, ok := scope.Lookup(name).(*types.Const)
		if !ok || !types.Identical(c.Type(), named) || !slices.Contains([]string{"0", `""`, "false"}, c.Val().ExactString()) {
			continue
		}
		if strings.Contains(strings.ToLower(name), given) {
			return false
		}
		hasZero = true
	}
	return hasZero
}

// isScaffolded reports whether a field is still one of the two that the first release scaffolded, down to its comment.
// Such projects must go on passing --strict, and for both fields the empty string stands for the default. Later
// scaffolds refuse the empty string, and do not depend on this.
func (b *describer) isScaffolded(f jsonform.Field, s *props) bool {
	syntax := b.program.Field(f.Var)
	if syntax == nil {
		return false
	}
	comment, _, _ := strings.Cut(syntax.Doc.Text(), "\n")
	given := string(s.Default.Raw)
	return comment == "Message is the text to publish." && given == `"hello"` ||
		comment == "Namespace is where to publish it." && given == `"default"`
}

// omitted returns the JSON of the value that a field's tag leaves out, and the option that does. It returns "" if that
// is only nil, or is not known.
func omitted(f jsonform.Field) (zero, option string) {
	if !f.OmitsZero() || isPointer(f.Type()) {
		return "", ""
	}
	form := jsonform.Of(f.Type())
	option = "omitzero"
	if f.OmitEmpty && form.Structure != jsonform.Struct {
		option = "omitempty"
	}
	switch form.Kind {
	case jsonform.Bool:
		zero = "false"
	case jsonform.Integer, jsonform.Float:
		zero = "0"
	case jsonform.String:
		zero = `""`
	case jsonform.Struct:
		zero = "{}"
	case jsonform.Bytes, jsonform.List, jsonform.Map:
		if f.OmitEmpty {
			zero = map[jsonform.Kind]string{jsonform.Bytes: `""`, jsonform.List: "[]", jsonform.Map: "{}"}[form.Kind]
		}
	case jsonform.Text, jsonform.Custom:
		if value := libraryValue(form.Type); value != nil {
			raw, _ := json.Marshal(value) // each of these types writes its zero value
			zero = strings.TrimPrefix(string(raw), "null")
		}
	}
	if f.Quoted && zero != "" {
		zero = strconv.Quote(zero)
	}
	return zero, option
}

// sameValue reports whether two JSON values mean the same to a type, as "0" and "0s" do to a duration.
func sameValue(t types.Type, a, b any) bool {
	canonical := func(value any) string {
		raw, _ := json.Marshal(value) // it was read from JSON
		if into := libraryValue(jsonform.Of(t).Type); into != nil && json.Unmarshal(raw, into) == nil {
			raw, _ = json.Marshal(into)
		}
		return string(raw)
	}
	return canonical(a) == canonical(b)
}

// libraryValue returns a pointer to a value of the type, if it is one that reads itself and that ctrlgen links.
func libraryValue(t types.Type) any {
	for _, value := range []any{
		new(metav1.Duration), new(metav1.Time), new(metav1.MicroTime), new(resource.Quantity), new(intstr.IntOrString),
		new(time.Time), new(netip.Addr), new(netip.AddrPort), new(netip.Prefix), new(net.IP),
	} {
		linked := reflect.TypeOf(value).Elem()
		if load.Is(t, linked.PkgPath(), linked.Name()) {
			return value
		}
	}
	return nil
}

func decodeField(f jsonform.Field, s *props, value any) error {
	text, isString := value.(string)
	if !f.Quoted || !isString {
		return decodeAs(f.Type(), s, value)
	}
	if !json.Valid([]byte(text)) {
		return fmt.Errorf(`the option "string" asks for JSON inside the string, and %q is none`, text)
	}
	return decodeAs(f.Type(), &props{}, decode([]byte(text)))
}

// decodeAs returns why encoding/json would fail to read a value into a type. It trusts the methods that it cannot run,
// and leaves to the server a value that is not even of the schema's type.
func decodeAs(t types.Type, s *props, value any) error {
	if value == nil || s.Type != "" && jsonType(value) != s.Type && (jsonType(value) != "integer" || s.Type != "number") {
		return nil
	}
	form := jsonform.Of(t)
	raw, _ := json.Marshal(value) // it was read from JSON
	if into := libraryValue(form.Type); into != nil {
		return json.Unmarshal(raw, into)
	}
	if form.Reader != nil && form.Reader.From != nil {
		return decodeAs(form.Reader.From.Type(), s, value)
	}
	if form.Reader != nil || form.Structure == jsonform.Interface || form.Structure == jsonform.Invalid {
		return nil
	}
	if !fits(form, value, string(raw)) {
		return fmt.Errorf("%s does not fit %s", raw, spell(form.Type))
	}
	return decodeParts(form, s, value)
}

func decodeParts(form jsonform.Form, s *props, value any) error {
	below := cmp.Or(crddiff.Element(s), &props{})
	list, _ := value.([]any)
	for i, item := range list {
		if err := decodeAs(form.Elem, below, item); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	object, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		var err error
		if f, isField := form.Field(key); isField {
			err = decodeField(f, new(s.Properties[key]), object[key])
		} else if form.Structure == jsonform.Map && jsonform.KeyKind(form.Key) != jsonform.Integer {
			err = cmp.Or(decodeAs(form.Key, &props{}, key), decodeAs(form.Elem, below, object[key]))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// fits looks at a value, and not at its parts.
func fits(form jsonform.Form, value any, raw string) bool {
	switch kind := jsonType(value); form.Structure {
	case jsonform.Bool:
		return kind == "boolean"
	case jsonform.String:
		return kind == "string"
	case jsonform.Bytes:
		return json.Unmarshal([]byte(raw), new([]byte)) == nil
	case jsonform.Number:
		return json.Unmarshal([]byte(raw), new(json.Number)) == nil
	case jsonform.Integer:
		least, greatest := form.Range()
		n, err := strconv.ParseInt(raw, 10, 64)
		return err == nil && n >= least && (n < 0 || uint64(n) <= greatest)
	case jsonform.Float:
		_, greatest := holds(form)
		n, err := strconv.ParseFloat(raw, 64)
		return err == nil && math.Abs(n) <= greatest
	case jsonform.List:
		return kind == "array"
	case jsonform.Map, jsonform.Struct:
		return kind == "object"
	}
	return false
}

func jsonType(value any) string {
	switch value := value.(type) {
	case bool:
		return "boolean"
	case string:
		return "string"
	case int64:
		return "integer"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	case []any:
		return "array"
	}
	return "object"
}
