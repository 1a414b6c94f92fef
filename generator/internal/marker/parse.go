package marker

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// Fault is what is wrong with a marker's arguments.
type Fault struct{ Message, Remedy string }

// Value returns what follows a marker's first "=", without quotes around it.
func Value(text string) string {
	_, value, _ := strings.Cut(text, "=")
	if strings.HasPrefix(text, "+k8s:") { // these may end in a comment
		value, _, _ = strings.Cut(value, " #")
	}
	value = strings.TrimSpace(value)
	if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '`') {
		return value[1 : n-1]
	}
	return value
}

// Parse checks a use of the marker. The result is controller-tools' value for it, or nil if that has none.
func (e *Entry) Parse(text string) (parsed any, fault *Fault) {
	defer func() {
		if recover() != nil { // the library panics on a list of mixed types
			parsed, fault = nil, e.fault("its value does not parse")
		}
	}()
	value := Value(text)
	switch {
	case e.values != nil && !slices.Contains(e.values, value):
		allowed := slices.DeleteFunc(slices.Clone(e.values), func(v string) bool { return v == "" })
		return nil, &Fault{fmt.Sprintf("+%s does not take %q", e.Name, value), diag.Choose(value, allowed)}
	case e.values == nil && e.Example == "" && strings.Contains(text, "="):
		return nil, e.fault("it takes no value")
	case e.definition == nil && e.values == nil && e.Example != "" && value == "":
		return nil, e.fault("it needs a value")
	case e.definition == nil:
		return nil, nil
	case e.values != nil && strings.HasPrefix(text, "+k8s:"):
		text = "+" + e.Name + "=" + value
	}
	parsed, err := e.definition.Parse(text)
	if err != nil {
		return nil, e.explain(err, value)
	}
	return parsed, nil
}

func (e *Entry) fault(what string) *Fault {
	return &Fault{"bad marker +" + e.Name + ": " + what, "write it as in " + e.Usage()}
}

var (
	scannerPosition = regexp.MustCompile(` \(at [^()]*\)$`)
	argumentFault   = regexp.MustCompile(`^(unknown|missing) argument "(.*)"$`)
)

// explain rewords the library's first complaint. The others follow from it, and missing arguments come in map order.
func (e *Entry) explain(err error, value string) *Fault {
	complaints, ok := errors.AsType[loader.ErrList](err)
	if !ok {
		complaints = loader.ErrList{err}
	}
	var missing []string
	for _, complaint := range complaints {
		text := scannerPosition.ReplaceAllString(complaint.Error(), "")
		switch m := argumentFault.FindStringSubmatch(text); {
		case m == nil && e.Name == "default":
			return e.fault("its value is not JSON")
		case m == nil && strings.Contains(text, "strconv."):
			return e.fault("it needs a number")
		case m == nil:
			f := e.fault(text)
			if strings.ContainsAny(value, "“”‘’") {
				f.Remedy += "\nuse straight quotes, not curly ones"
			} else if strings.Contains(text, "escape") {
				f.Remedy += "\nput a value that has backslashes between backquotes"
			}
			return f
		case m[1] == "unknown":
			var names []string
			for _, a := range e.Arguments {
				names = append(names, a.Name)
			}
			return &Fault{fmt.Sprintf("+%s has no argument %q", e.Name, m[2]), diag.Choose(m[2], names)}
		case m[2] == "":
			return e.fault("it needs a value")
		default:
			missing = append(missing, m[2])
		}
	}
	slices.Sort(missing)
	return e.fault("it needs " + strings.Join(missing, " and "))
}
