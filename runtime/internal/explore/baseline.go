package explore

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// minEmbedded is the length from which a value that is found inside another is not there by chance.
const minEmbedded = 6

// A field is a path in one of the reference run's objects.
type field struct {
	id   id
	path string
}

func (f field) String() string { return f.id.String() + ": " + f.path }

// baseline is what some clean runs have in common. Objects go by their ids in the first, the reference.
type baseline struct {
	reference *Run
	clean     []*Run
	// stable holds the ids that every run had, and random the kinds that had others too.
	stable map[id]bool
	random map[schema.GroupResource]bool
	// paired has, for each step and run, the objects by the reference's ids.
	paired [][]state
	// masked fields have values that vary between runs. At or below loose ones, even the paths do.
	masked map[field]bool
	loose  map[id][]string
}

func newBaseline(clean []*Run) *baseline {
	b := &baseline{
		reference: clean[0], clean: clean,
		stable: map[id]bool{}, random: map[schema.GroupResource]bool{}, masked: map[field]bool{}, loose: map[id][]string{},
	}
	for step := range b.reference.checkpoints {
		b.learnNames(step)
	}
	for step, want := range b.reference.checkpoints {
		var states []state
		for _, run := range clean {
			paired, _ := b.pair(want.state, run.checkpoints[step].state)
			states = append(states, paired)
			for i, got := range paired {
				b.learnFields(i, want.state[i].values, got.values)
			}
		}
		b.paired = append(b.paired, states)
	}
	return b
}

func (b *baseline) learnNames(step int) {
	runs := map[id]int{}
	for _, run := range b.clean {
		for i := range run.checkpoints[step].state {
			runs[i]++
		}
	}
	for i, count := range runs {
		if count == len(b.clean) {
			b.stable[i] = true
		} else {
			b.random[i.kind] = true
		}
	}
}

func (b *baseline) learnFields(i id, want, got fields) {
	for _, path := range want.differences(got) {
		_, wanted := want[path]
		_, found := got[path]
		switch holder := parent(path); {
		case wanted && found:
			b.masked[field{i, path}] = true
		case slices.Contains([]string{"", ".metadata", ".spec", ".status"}, holder):
			b.loose[i] = append(b.loose[i], path)
		default:
			b.loose[i] = append(b.loose[i], holder) // its keys may be random
		}
	}
}

// pair returns the objects of got by the ids that they have in want, and the ids of those that are left over.
// Objects with random names go to those that they are most like.
func (b *baseline) pair(want, got state) (paired state, extra []id) {
	paired = state{}
	for _, i := range got.existing() {
		if want[i].exists() {
			paired[i] = got[i]
		} else {
			extra = append(extra, i)
		}
	}
	for {
		var to id
		from, least := -1, 0
		for _, i := range want.existing() {
			for n, other := range extra {
				if paired[i] != nil || b.stable[i] || b.stable[other] || other.kind != i.kind {
					continue
				}
				if distance := len(want[i].values.differences(got[other].values)); from < 0 || distance < least {
					to, from, least = i, n, distance
				}
			}
		}
		if from < 0 {
			return paired, extra
		}
		paired[to] = got[extra[from]]
		extra = slices.Delete(extra, from, from+1)
	}
}

// maskedFields returns those that exist in a state of the reference, in order.
func (b *baseline) maskedFields(s state) []field {
	masked := slices.SortedFunc(maps.Keys(b.masked), func(x, y field) int { return strings.Compare(x.String(), y.String()) })
	return slices.DeleteFunc(masked, func(f field) bool {
		_, ok := s.value(f)
		return !ok || b.unchecked(s, f)
	})
}

// maskNotes name the fields whose values are not compared.
func (b *baseline) maskNotes() (notes []string) {
	for f := range b.masked {
		notes = append(notes, f.String()+" differs between clean runs, so its value is not compared")
	}
	for i, paths := range b.loose {
		for _, path := range paths {
			notes = append(notes, field{i, path}.String()+" has other parts in each clean run, so none is compared")
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// unchecked reports whether a field may be anything or absent. The status that a test writes is not the controller's doing.
func (b *baseline) unchecked(want state, f field) bool {
	return want[f.id].statusByTest && within(f.path, ".status") ||
		slices.ContainsFunc(b.loose[f.id], func(prefix string) bool { return within(f.path, prefix) })
}

func (s state) value(f field) (string, bool) {
	if !s[f.id].exists() {
		return "", false
	}
	value, ok := s[f.id].values[f.path]
	return value, ok
}

// holds reports whether the value of one field is, or has in it, that of another.
func (s state) holds(outer, inner field) bool {
	text, _ := s.value(outer)
	part, ok := s.value(inner)
	return ok && len(part) >= minEmbedded && strings.Contains(text, part)
}

// always reports whether something is so in each clean run after a step.
func (b *baseline) always(step int, so func(run int, s state) bool) bool {
	for run, s := range b.paired[step] {
		if !so(run, s) {
			return false
		}
	}
	return true
}

func (b *baseline) neverEmpty(step int, f field) bool {
	return b.always(step, func(_ int, s state) bool {
		value, _ := s.value(f)
		return value != ""
	})
}

var digits = regexp.MustCompile(`\d+`)

// countsUp reports whether a field holds a time, in a form that timeless does not know: from one clean run to the next only
// its digits change, and they never go back. It takes the later clean runs to tell that from a random number.
func (b *baseline) countsUp(step int, f field) bool {
	return len(b.clean) > firstCleanRuns && b.always(step, func(run int, s state) bool {
		earlier, _ := b.paired[step][max(0, run-1)].value(f)
		later, _ := s.value(f)
		return readsAsTime(later, time.Now()) && earlier <= later && digits.ReplaceAllString(earlier, "0") == digits.ReplaceAllString(later, "0")
	})
}

var (
	timeOfDay    = regexp.MustCompile(`\d:\d\d`)
	yearAndMonth = regexp.MustCompile(`(?:^|\D)(\d{4})\D?(?:0[1-9]|1[0-2])`)
	// unixTime is in seconds, or in a thousandth, millionth or billionth of one.
	unixTime = regexp.MustCompile(`(?:^|\D)(\d{10})(?:\d{3}){0,3}(?:\D|$)`)
)

// readsAsTime tells a time from a counter's ID. It has a time of day, or else a date or a Unix time between last year
// and the far expiry of a certificate.
func readsAsTime(value string, now time.Time) bool {
	first, last := now.AddDate(-1, 0, 0), now.AddDate(10, 0, 1)
	hasNumber := func(pattern *regexp.Regexp, least, greatest int64) bool {
		return slices.ContainsFunc(pattern.FindAllStringSubmatch(value, -1), func(match []string) bool {
			number, _ := strconv.ParseInt(match[1], 10, 64) // they are digits
			return least <= number && number <= greatest
		})
	}
	return timeOfDay.MatchString(value) || hasNumber(yearAndMonth, int64(first.Year()), int64(last.Year())) ||
		hasNumber(unixTime, first.Unix(), last.Unix())
}

// tally counts the controller's creations and deletions. Objects with random names count together.
func (b *baseline) tally(s state) map[id]counts {
	all := map[id]counts{}
	for i, o := range s {
		if !b.stable[i] && b.random[i.kind] {
			i.name = anyName
		}
		c := all[i]
		c.created += o.creations
		c.deleted += o.creations
		if o.exists() && !o.byTest {
			c.deleted--
		}
		all[i] = c
	}
	return all
}

const anyName = "(of any name)"

type counts struct{ created, deleted int }
