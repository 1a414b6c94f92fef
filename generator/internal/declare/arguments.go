package declare

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// parse fills the struct that into points to. The syntax is controller-tools', whose parser gives neither positions
// nor suggestions, and stops at the first fault.
func (r *reader) parse(s syntax, m marker, into any) Place {
	place := Place{Pos: m.pos, arguments: map[string]diag.Position{}}
	fields, required := map[string]reflect.StructField{}, map[string]bool{}
	var names []string
	for _, field := range s.fields() {
		name, option, _ := strings.Cut(field.Tag.Get("marker"), ",")
		fields[name], required[name], names = field, option == "", append(names, name)
	}
	example := "write it like " + prefix + string(s.role) + ":" + s.example
	text, ok := strings.CutPrefix(m.text[len(s.role):], ":")
	if !ok || text == "" {
		r.diags.Errorf(m.pos, "%s%s needs a colon and then its arguments", prefix, s.role).Fix("%s", example)
		return place
	}

	pos, previous, unknown := m.pos, "", false
	pos.Column = m.column + len(s.role) + len(":")
	for _, argument := range split(text, ',') {
		at := pos
		at.Column += len(argument) - len(strings.TrimLeft(argument, " "))
		pos.Column += len(argument) + len(",")
		name, value, hasValue := strings.Cut(argument, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		field, known := fields[name]
		switch {
		case !known:
			unknown = true
			r.diags.Errorf(at, "%s%s has no argument %q", prefix, s.role, name).Fix("%s", whyUnknown(name, names, previous, fields[previous]))
			continue
		case place.Has(name):
			r.diags.Errorf(at, "%s is given twice", name).Fix("keep one; the items of a list are separated by semicolons")
		case value == "" && (hasValue || field.Type.Kind() != reflect.Bool):
			r.diags.Errorf(at, "%s has no value", name).Fix("%s is %s", name, field.Tag.Get("help"))
		default:
			if want := set(reflect.ValueOf(into).Elem().FieldByIndex(field.Index), value); want != "" {
				r.diags.Errorf(at, "%s cannot be %s", name, value).Fix("write %s", want)
			}
		}
		place.arguments[name], previous = at, name
	}
	for _, name := range names {
		if required[name] && !place.Has(name) && !unknown {
			r.diags.Errorf(m.pos, "%s%s needs the argument %s", prefix, s.role, name).Fix("%s", example)
		}
	}
	return place
}

// whyUnknown also knows the two ways in which a comma ends a value too soon.
func whyUnknown(name string, names []string, previous string, previousField reflect.StructField) string {
	switch {
	case diag.Closest(name, names) != "" || previous == "":
	case strings.HasSuffix(strings.ToLower(previous), "selector"):
		return "if it belongs to the selector, put that in quotes: " + previous + `="a=b,c=d"`
	case previousField.Type.Kind() == reflect.Slice:
		return "if it belongs to " + previous + ", separate the items by semicolons; else " + diag.Choose(name, names)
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
			var ok bool
			if items[i], ok = unquote(strings.TrimSpace(item)); !ok || items[i] == "" {
				return "a list such as a;b"
			}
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
	if !strings.ContainsAny(text, "\"`") {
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
