package explore

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A password that is drawn anew at each change of the spec is so in every run, so no comparison of runs shows it.

var secrets = schema.GroupResource{Resource: "secrets"}

// drawnAnew finds the first step of the reference run in which the controller replaces one random value with another.
// It looks only at the data of Secrets and at outside systems: elsewhere such a value is often a hash of the spec.
func (b *baseline) drawnAnew() *finding {
	ref := b.reference
	for step := 1; step < len(ref.checkpoints); step++ {
		if slices.ContainsFunc(ref.traces[step].byTest, func(w testWrite) bool { return w.deletes }) {
			continue // what has gone with an object is rightly made anew
		}
		before, after := b.paired[step-1][0], b.paired[step][0]
		var lines []string
		for _, f := range b.maskedFields(after) {
			if b.replaced(step, f) {
				old, _ := before.value(f)
				now, _ := after.value(f)
				lines = append(lines, describeChange(f, old, now))
			}
		}
		if len(lines) > 0 {
			return &finding{
				heading: fmt.Sprintf("a random value is made anew in the step %q", ref.stepName(step)),
				lines:   append(lines, "If that is intended, name the field in WithIgnored."),
				events:  ref.checkpoints[step].events,
			}
		}
	}
	return nil
}

// replaced goes by words, so that a URL may get another host while it keeps its password.
func (b *baseline) replaced(step int, f field) bool {
	before, after := b.paired[step-1][0], b.paired[step][0]
	old, existed := before.value(f)
	now, _ := after.value(f)
	keepsSecrets := f.id.kind == secrets && within(f.path, ".data") || f.id.kind.Group == outsideGroup && f.path == valuePath
	if !existed || !keepsSecrets || before[f.id].testWrites != after[f.id].testWrites {
		return false
	}
	lost := without(b.randomWords(step-1, f), wordsOf(now))
	gained := without(b.randomWords(step, f), wordsOf(old))
	return len(lost) > 0 && len(without(gained, after.givenWords())) > 0
}

// randomWords returns those of a field that the reference run has, and the second clean run has not.
func (b *baseline) randomWords(step int, f field) []string {
	ours, _ := b.paired[step][0].value(f)
	theirs, _ := b.paired[step][1].value(f)
	return without(wordsOf(ours), wordsOf(theirs))
}

// givenWords returns those that the controller may just have copied: from the test's objects, or from the name of any.
func (s state) givenWords() (words []string) {
	for _, o := range s {
		for path, value := range o.values {
			if path == namePath || o.byTest && !within(path, ".status") {
				words = append(words, wordsOf(value)...)
			}
		}
	}
	return words
}

// wordsOf makes all numbers alike, since they are mostly times and counters.
func wordsOf(value string) []string {
	return strings.FieldsFunc(digits.ReplaceAllString(value, "0"), func(r rune) bool {
		return r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func without(words, others []string) []string {
	known := sets.New(others...)
	return slices.DeleteFunc(words, known.Has)
}
