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
	// Doubtful is true if the line could also be prose.
	Doubtful bool
}

var (
	shape   = regexp.MustCompile(`^\+\s*([A-Za-z][\w.-]*(?:\s?:+\s?[\w.-]*)*)(.*)$`)
	segment = regexp.MustCompile(`[\w-]+`)
	// firstArgument matches an argument's name with what stands in place of its equals sign.
	firstArgument = regexp.MustCompile(`^(\w+)\s*[:=]+\s*`)
	// moreItems is the rest of a list whose first item was taken for a part of the name, as in Enum:a;b.
	moreItems = regexp.MustCompile(`^[;,]\S`)
	// A wrapped sentence may start with a marker's name.
	prose = regexp.MustCompile(`^([.,;!?)'` + "`" + `]|\s+[^\s=]+\s+[^\s=]+(\s|$))`)
)

// ofOtherTools are names, and starts of names, that lie within or near the three dialects and that others read.
func ofOtherTools() []string {
	return []string{
		"kubebuilder:scaffold", "kubebuilder:docs-gen", "kubebuilder:conversion",
		"k8s:minItems", "k8s:maxBytes", "k8s:minBytes", "k8s:openapi-gen",
		"genclientset", "defaults", "options", "option", "requires", "require", "groupNames", "resourceNames",
	}
}

// Misspelt reports whether a line was meant as one of the entries, or claims a dialect that has no such marker.
// Other tools' markers and prose are not.
func Misspelt(text string, entries []*Entry) (Guess, bool) {
	m := shape.FindStringSubmatch(text)
	if m == nil || prose.MatchString(m[2]) && !moreItems.MatchString(m[2]) || strings.HasSuffix(m[1], ".") {
		return Guess{}, false
	}
	name, rest := strings.TrimRight(m[1], ": "), m[2]
	if slices.ContainsFunc(
		ofOtherTools(),
		func(other string) bool { return name == other || strings.HasPrefix(name, other+":") },
	) {
		return Guess{}, false
	}
	guess := Guess{Name: name, Doubtful: moreItems.MatchString(rest)}
	if text[1] == ' ' || text[1] == '\t' {
		guess.Name = " " + name
	}
	segments := segment.FindAllString(name, -1)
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
			arguments := text[segment.FindAllStringIndex(text, n)[n-1][1]:]
			if !e.canPrecede(arguments) || guess.Spelling == "+"+guess.Name {
				guess.Spelling = e.respell(arguments)
			}
		}
	}
	return guess, claimed || guess.Meant != nil
}

// canPrecede reports whether correcting the name is enough, so that what follows it can stay.
func (e *Entry) canPrecede(arguments string) bool {
	return arguments == "" || Lookup("+"+e.Name+arguments) == e && !strings.HasPrefix(arguments, " ")
}

// respell returns the marker with the arguments that followed its name, in the right punctuation. It keeps their values.
func (e *Entry) respell(arguments string) string {
	arguments = strings.TrimLeft(strings.TrimPrefix(arguments, "."), ": \t")
	arguments = strings.TrimSpace(strings.TrimPrefix(arguments, "="))
	switch {
	case e.Example == "" && e.values == nil:
		return "+" + e.Name
	case arguments == "":
		return e.Usage()
	case len(e.Arguments) > 0:
		return "+" + e.Name + ":" + firstArgument.ReplaceAllString(arguments, "$1=")
	}
	return "+" + e.Name + "=" + arguments
}

func (e *Entry) lastSegment() string { return e.Name[strings.LastIndexByte(e.Name, ':')+1:] }

// takes reports whether a word may be the start of an entry's arguments.
func takes(e *Entry, word string, claimed bool) bool {
	if len(e.Arguments) > 0 {
		return claimed || slices.ContainsFunc(e.Arguments, func(a Argument) bool { return a.Name == word })
	}
	return claimed && e.Example != "" || slices.Contains(e.values, word)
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
		tail := e.lastSegment()
		score := diag.Distance(name, e.Name)
		shortened := len(last) > 2 && len(name) < len(e.Name) && strings.EqualFold(name, e.Name[:len(name)]) &&
			len(e.Name)-len(name) < len(tail)
		fewSlips := score <= 1 || score <= min(len(tail)/3, 3) && len(segments) == strings.Count(e.Name, ":")+1
		endsAlike := shortened || diag.Distance(last, tail) <= len(tail)/6
		switch {
		case !claimed && len(segments) > 1 && strings.EqualFold("kubebuilder:"+name, e.Name):
			score = 0
		case !claimed && score <= min(len(tail)/6, 2):
		case !claimed:
			continue
		case fewSlips:
		case len(segments) == 1 || last == "validation" || !endsAlike:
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
