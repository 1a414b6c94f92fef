package declare

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// parse fills the struct that into points to. The syntax is controller-tools', whose parser gives neither positions
// nor suggestions, and stops at the first fault.
func (r *reader) parse(s marker.Syntax, m marker.Marker, into any) Place {
	place := Place{Pos: r.position(m), arguments: map[string]diag.Position{}}
	parameters := map[string]marker.Parameter{}
	var names []string
	for _, p := range s.Parameters() {
		parameters[p.Name] = p
		names = append(names, p.Name)
	}
	head := prefix + string(s.Role)
	example := "write it like " + head + ":" + s.Example
	text, ok := strings.CutPrefix(m.Text, head+":")
	if !ok || text == "" {
		r.diags.Errorf(place.Pos, "%s needs a colon and then its arguments", head).Fix("%s", example)
		return place
	}

	next := r.pkg.Fset.Position(m.Plus)
	next.Column += len(head + ":")
	var previous marker.Parameter
	misspelt := false
	for _, argument := range split(text, ',') {
		at := next
		at.Column += len(argument) - len(strings.TrimLeft(argument, " "))
		next.Column += len(argument + ",")
		name, value, hasValue := strings.Cut(argument, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		parameter, known := parameters[name]
		switch {
		case !known:
			misspelt = true
			r.diags.Errorf(at, "%s has no argument %q", head, name).Fix("%s", whyUnknown(name, names, previous))
			continue
		case place.Has(name):
			r.diags.Errorf(at, "%s is given twice", name).Fix("keep one; the items of a list are separated by semicolons")
		case value == "" && (hasValue || parameter.Field.Type.Kind() != reflect.Bool):
			r.diags.Errorf(at, "%s has no value", name).Fix("%s is %s", name, parameter.Help)
		default:
			if want := set(reflect.ValueOf(into).Elem().FieldByIndex(parameter.Field.Index), value); want != "" {
				r.diags.Errorf(at, "%s cannot be %s", name, value).Fix("write %s", want)
			}
		}
		place.arguments[name] = at
		previous = parameter
	}
	for _, name := range names {
		if parameters[name].Required && !place.Has(name) && !misspelt {
			r.diags.Errorf(place.Pos, "%s needs the argument %s", head, name).Fix("%s", example)
		}
	}
	return place
}

// whyUnknown also knows the two ways in which a comma ends a value too soon.
func whyUnknown(name string, names []string, previous marker.Parameter) string {
	switch {
	case diag.Closest(name, names) != "" || previous.Name == "":
	case strings.HasSuffix(strings.ToLower(previous.Name), "selector"):
		return "if it belongs to the selector, put that in quotes: " + previous.Name + `="a=b,c=d"`
	case previous.Field.Type.Kind() == reflect.Slice:
		return "if it belongs to " + previous.Name + ", separate the items by semicolons; else " + diag.Choose(name, names)
	}
	return diag.Choose(name, names)
}

// set stores a value, or else says what would do.
func set(field reflect.Value, text string) (want string) {
	switch field.Kind() {
	case reflect.Bool:
		if text != "" && text != "true" && text != "false" {
			return "true or false"
		}
		field.SetBool(text != "false")
	case reflect.Int:
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			return "a whole number above zero"
		}
		field.SetInt(n)
	case reflect.Slice:
		items := split(text, ';')
		if text[0] == '{' && text[len(text)-1] == '}' {
			items = split(text[1:len(text)-1], ',')
		}
		for i, item := range items {
			value, ok := unquote(strings.TrimSpace(item))
			if !ok || value == "" {
				return "a list such as a;b"
			}
			items[i] = value
		}
		field.Set(reflect.ValueOf(items))
	default:
		value, ok := unquote(text)
		if !ok || value == "" {
			return "a word, or text in double quotes as in Go"
		}
		field.SetString(value)
	}
	return ""
}

func unquote(text string) (string, bool) {
	isPath := strings.HasPrefix(text, ".") // which may quote a key
	if isPath || !strings.ContainsAny(text, "\"`") {
		return text, true
	}
	value, err := strconv.Unquote(text)
	return value, err == nil
}

// split cuts text at each separator that stands outside quotes and brackets.
func split(text string, separator byte) []string {
	var parts []string
	start, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"' || c == '`':
			if quoted, err := strconv.QuotedPrefix(text[i:]); err == nil {
				i += len(quoted) - 1
			}
		case c == '{' || c == '[' || c == '(':
			depth++
		case c == '}' || c == ']' || c == ')':
			depth = max(depth-1, 0)
		case c == separator && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}
