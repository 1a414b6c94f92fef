package marker

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// Guess is what to make of a line that looks like a marker, and that [Lookup] does not know.
type Guess struct {
	// Name is what the line calls itself, without the plus sign.
	Name string
	// Meant is the likely entry, or nil. Spelling is the start of the line as it should be.
	Meant    *Entry
	Spelling string
}

var (
	shape = regexp.MustCompile(`^\+\s*([A-Za-z][\w.-]*(?:\s?:+\s?[\w.-]*)*)(.*)$`)
	// A wrapped sentence may start with a marker's name.
	prose = regexp.MustCompile(`^([.,;!?)'` + "`" + `]|\s+[^\s=]+\s+[^\s=]+(\s|$))`)
)

// ofOtherTools are names, and starts of names, that lie within or near the three dialects and that others read.
func ofOtherTools() []string {
	return []string{
		"kubebuilder:scaffold", "kubebuilder:docs-gen", "kubebuilder:conversion", "k8s:deepcopy-gen:nonpointer-interfaces",
		"k8s:minItems", "k8s:maxBytes", "k8s:minBytes", "k8s:openapi-gen", "k8s:register-gen", "k8s:applyconfiguration-gen",
		"genclientset", "defaults", "options", "option", "requires", "require", "groupNames", "resourceNames",
	}
}

// Misspelt reports whether a line was meant as one of the entries, or claims a dialect that has no such marker.
// Other tools' markers and prose are not.
func Misspelt(text string, entries []*Entry) (Guess, bool) {
	m := shape.FindStringSubmatch(text)
	if m == nil || prose.MatchString(m[2]) || strings.HasSuffix(m[1], ".") {
		return Guess{}, false
	}
	name, rest := strings.TrimRight(m[1], ": "), m[2]
	if slices.ContainsFunc(
		ofOtherTools(),
		func(other string) bool { return name == other || strings.HasPrefix(name, other+":") },
	) {
		return Guess{}, false
	}
	guess := Guess{Name: name}
	if text[1] == ' ' || text[1] == '\t' {
		guess.Name = " " + name
	}
	segments := strings.FieldsFunc(name, func(c rune) bool { return c == ':' || c == '.' || c == ' ' })
	dialect := diag.Closest(segments[0], []string{"kubebuilder", "genclient", "ctrlgen"})
	claimed := dialect != "" && diag.Distance(segments[0], dialect) <= len(dialect)/4
	if !claimed && (rest != "" && !strings.HasPrefix(strings.TrimSpace(rest), "=") || m[1] != name && rest == "") {
		return Guess{}, false
	}

	// The last segments may be an argument's name, or a value that a colon was put before.
	n := len(segments)
	if n > 1 && strings.HasPrefix(rest, "=") {
		if e := nearest(segments[:n-1], entries, claimed); e != nil && len(e.Arguments) > 0 && takes(e, segments[n-1], false) {
			n--
		}
	}
	for ; n > 0 && guess.Meant == nil; n-- {
		if e := nearest(segments[:n], entries, claimed); e != nil && (n == len(segments) || takes(e, segments[n], claimed)) {
			guess.Meant, guess.Spelling = e, "+"+e.Name
			if n < len(segments) && len(e.Arguments) == 0 || rest != "" && rest[0] == ' ' {
				guess.Spelling = e.Usage()
			}
		}
	}
	if guess.Meant != nil && guess.Spelling == "+"+guess.Name {
		guess.Spelling = guess.Meant.Usage()
	}
	if guess.Meant != nil && len(guess.Meant.Arguments) > 0 && strings.HasPrefix(guess.Name, guess.Meant.Name+":") {
		guess.Spelling = guess.Meant.Usage()
	}
	return guess, claimed || guess.Meant != nil
}

// takes reports whether a segment may be the start of an entry's arguments.
func takes(e *Entry, segment string, claimed bool) bool {
	if len(e.Arguments) > 0 {
		return claimed || slices.ContainsFunc(e.Arguments, func(a Argument) bool { return a.Name == segment })
	}
	return claimed && e.Example != "" || slices.Contains(e.values, segment)
}

// nearest returns the entry that a name is a misspelling of. A name that claims none of the dialects must come very near.
func nearest(segments []string, entries []*Entry, claimed bool) *Entry {
	// Slips in spelling rank before a segment that is missing or wrong, and that before a marker of another tool's family.
	const wrongSegment, wrongFamily = 10, 100
	name, last := strings.Join(segments, ":"), segments[len(segments)-1]
	var best *Entry
	least := 0
	for _, e := range entries {
		family, _, _ := strings.Cut(e.Name, ":")
		tail := e.Name[strings.LastIndexByte(e.Name, ':')+1:]
		score := diag.Distance(name, e.Name)
		shortened := len(last) > 2 && len(name) < len(e.Name) && strings.EqualFold(name, e.Name[:len(name)]) &&
			len(e.Name)-len(name) < len(tail)
		switch {
		case !claimed && len(segments) > 1 && strings.EqualFold("kubebuilder:"+name, e.Name):
			score = 0
		case !claimed && score <= min(len(tail)/6, 2):
		case !claimed:
			continue
		case score <= 1 || score <= min(len(tail)/3, 3) && len(segments) == strings.Count(e.Name, ":")+1:
		case len(segments) == 1 || last == "validation" || !shortened && diag.Distance(last, tail) > len(tail)/6:
			continue
		case diag.Distance(segments[0], family) <= 2:
			score += wrongSegment
		case family == "k8s":
			score += 2 * wrongFamily
		default:
			score += wrongFamily
		}
		if best == nil || score < least {
			best, least = e, score
		}
	}
	return best
}
