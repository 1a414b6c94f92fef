package explore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A report shows this much, so that its cause is not buried.
const (
	shownDifferences = 20
	shownEvents      = 60
	shownLogLines    = 5
	shownPaths       = 3
	shownBytes       = 120
)

// An event is a line of a run's history: a write, or with no actor a remark.
type event struct {
	by   actor
	text string
	// counts is set for a write that an idempotent reconcile would not repeat.
	counts bool
}

// note adds a disturbance to the history. The run is locked.
func (r *Run) note(text string) { r.history = append(r.history, event{text: "  >> " + text}) }

// tell is note for a run that is not locked.
func (r *Run) tell(text string) { r.locked(func() { r.note(text) }) }

// failure is the finding of a run that could not go on.
func (r *Run) failure() *finding {
	return &finding{heading: fmt.Sprintf("the step %q fails", r.stepName(r.step)), lines: []string{r.err.Error()}, events: len(r.history)}
}

func (r *Run) report(story string, found *finding) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, %s:\n", story, found.heading)
	for _, line := range found.lines[:min(len(found.lines), shownDifferences)] {
		fmt.Fprintf(&b, "  %s\n", line)
	}
	if hidden := len(found.lines) - shownDifferences; hidden > 0 {
		fmt.Fprintf(&b, "  (and %d more)\n", hidden)
	}

	b.WriteString("The writes:\n")
	events := r.history[:found.events]
	for n, e := range events {
		switch hidden := len(events) - shownEvents; {
		case hidden > 0 && n == shownEvents/2:
			fmt.Fprintf(&b, "    (%d more lines)\n", hidden)
		case hidden > 0 && n > shownEvents/2 && n < shownEvents/2+hidden:
		case e.by == "":
			fmt.Fprintf(&b, "  %s\n", e.text)
		default:
			fmt.Fprintf(&b, "    %-10s  %s\n", e.by, e.text)
		}
	}

	logged := slices.DeleteFunc(strings.Split(r.log, "\n"), func(line string) bool {
		// A process that has really crashed would say nothing of that.
		isLastWord := strings.Contains(line, errCrashed.Error()) || strings.Contains(line, `msg="Stopped before `)
		return !strings.Contains(line, "level=ERROR") || isLastWord
	})
	if len(logged) > 0 {
		fmt.Fprintf(&b, "The last errors in the log:\n  %s\n", strings.Join(logged[max(0, len(logged)-shownLogLines):], "\n  "))
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func show(value string, present bool) string {
	switch {
	case !present:
		return "absent"
	case len(value) > shownBytes:
		return strconv.Quote(value[:shownBytes]) + "..."
	default:
		return strconv.Quote(value)
	}
}

// summary names the fields that a write has changed, and each condition only once.
func summary(paths []string) string {
	var names []string
	for _, path := range paths {
		if strings.HasPrefix(path, conditionsPath) {
			path = parent(path)
		}
		names = append(names, path)
	}
	names = slices.Compact(names)
	switch {
	case len(names) == 0:
		return "no change"
	case len(names) > shownPaths:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shownPaths], ", "), len(names)-shownPaths)
	default:
		return strings.Join(names, ", ")
	}
}
