package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
)

// stateTexts has the words for each state. DETAIL stands for the detail that comes with it.
var stateTexts = map[explanation.State]string{
	explanation.Idle:    "idle",
	explanation.Queued:  "queued, and waiting for a worker",
	explanation.Running: "being reconciled",
	explanation.Backoff: "in backoff, which a change cuts short and a resync does not",
	explanation.Parked:  "parked after a terminal error or a stall: only a change starts a reconcile",

	explanation.NotSynced:    "the controller has not started, because its cache of DETAIL is not synced: /readyz says why",
	explanation.NotLeader:    "this replica is not the leader: ask the holder of the lease",
	explanation.Starting:     "the controller is starting",
	explanation.ShuttingDown: "the manager is shutting down",

	explanation.NotFound:         "the object does not exist",
	explanation.NotInstalled:     "the CRD of its kind is not installed",
	explanation.OutsideNamespace: "outside the namespace DETAIL, to which the controller is narrowed",
	explanation.OutsideSelector:  "outside the selector DETAIL",
	explanation.NotCached:        "not in the cache: it does not exist, or is outside the selector",

	explanation.Undecodable: "undecodable, and skipped until it is fixed: the manager's log has the error",
	explanation.Terminating: "being deleted, with no finalizer of this controller",
	explanation.Predecessor: "waiting until Deleted has had an earlier object of this name",
	explanation.Filtered:    "filtered by a trigger",
}

// A reportText is a report as it is printed.
type reportText struct {
	strings.Builder
	now  time.Time
	zone *time.Location
}

func formatReport(report explanation.Report, zone *time.Location) string {
	t := &reportText{now: report.Now, zone: zone}
	for i, view := range report.Views {
		if i > 0 {
			t.linef("")
		}
		t.view(view)
	}
	return t.String()
}

func (t *reportText) linef(format string, args ...any) {
	t.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

// printable keeps a name from moving the cursor or starting a line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

func (t *reportText) view(v explanation.View) {
	t.linef("%s %s, controller %s", v.Kind, v.Name, v.Controller)
	for _, entry := range v.History {
		t.linef("")
		t.entry(entry)
	}
	t.linef("")
	if len(v.History) == 0 {
		t.linef("Past: this process remembers no reconcile")
	}
	if loop := v.Loop; loop != nil && loop.Recreated {
		t.linef("Loop: at %s, %s %s kept being deleted and created again", t.clock(loop.Time), loop.Kind, loop.Name)
	} else if loop != nil {
		t.linef("Loop: at %s, %s kept changing %s of %s %s",
			t.clock(loop.Time), cmp.Or(loop.Field.Writer, "an unknown writer"), pathText(loop.Field), loop.Kind, loop.Name)
		if len(loop.Answer) > 0 {
			t.linef("      and the reconcile in its turn changed %s", strings.Join(loop.Answer, ", "))
		}
	}
	state := stateText(v.State, v.Detail)
	switch {
	case v.Errors == 1:
		state += "; the last reconcile has failed"
	case v.Errors > 1:
		state += fmt.Sprintf("; %d reconciles in a row have failed", v.Errors)
	}
	t.linef("Now:  %s", state)
	switch {
	case !v.Next.IsZero():
		t.linef("Next: %s at %s, in %v", v.NextCause, t.clock(v.Next), rounded(v.Next.Sub(t.now)))
	case v.NextCause != "":
		t.linef("Next: %s", v.NextCause)
	case v.State == explanation.Idle:
		t.linef("Next: on a change")
	}
}

// stateText falls back on the name of a state that a later release has added.
func stateText(state explanation.State, detail string) string {
	text := cmp.Or(stateTexts[state], string(state))
	if !strings.Contains(text, "DETAIL") && detail != "" {
		text += " (DETAIL)"
	}
	return strings.Replace(text, "DETAIL", detail, 1)
}

func (t *reportText) entry(e explanation.Entry) {
	switch {
	case e.Skipped == "":
		t.linef("%s  reconcile %s", t.clock(e.Time), e.ID)
	case e.Repeats > 0:
		t.linef("%s  no reconcile, %d times: %s", t.clock(e.Time), e.Repeats+1, stateText(e.Skipped, ""))
	default:
		t.linef("%s  no reconcile: %s", t.clock(e.Time), stateText(e.Skipped, ""))
	}
	for _, cause := range e.Causes {
		if cause.Kind == "" {
			t.part("cause", cause.Type, cause.Fields)
		} else {
			t.part("cause", cause.Kind+" "+cmp.Or(cause.Name, "objects")+" "+cause.Type, cause.Fields)
		}
	}
	for _, w := range e.Writes {
		t.write(w)
	}
	if e.MoreSent+e.MoreSkipped > 0 {
		t.part("", fmt.Sprintf("and more writes: %d sent, %d skipped", e.MoreSent, e.MoreSkipped), explanation.Fields{})
	}
	if e.Skipped == "" {
		t.part("outcome", t.outcomeText(e), explanation.Fields{})
	}
}

func (t *reportText) write(w explanation.Write) {
	label, text := "wrote", strings.TrimSpace(w.Verb+" "+w.Kind+" "+w.Name)
	if w.Subresource != "" {
		text += " (" + w.Subresource + ")"
	}
	switch {
	case w.Skipped:
		label = "skipped"
	case w.Failure != "":
		label, text = "failed", text+": "+w.Failure
	case w.NoChange:
		text += ", which changed nothing"
	}
	t.part(label, text, w.Fields)
}

func (t *reportText) outcomeText(e explanation.Entry) string {
	o := e.Outcome
	if o == nil {
		return fmt.Sprintf("none yet, after %v", rounded(t.now.Sub(e.Time)))
	}
	text := o.Result
	if o.Reason != "" {
		text += " (" + o.Reason + ")"
	}
	text += fmt.Sprintf(" after %v", rounded(o.Took))
	if !o.Next.IsZero() {
		text += ", due again at " + t.clock(o.Next)
	}
	return text
}

func (t *reportText) part(label, text string, fields explanation.Fields) {
	t.linef("  %-8s %s", label, text)
	const indent = "             "
	for _, field := range fields.List {
		if field.Writer == "" {
			t.linef("%s%s", indent, pathText(field))
		} else {
			t.linef("%s%s, by %s", indent, pathText(field), field.Writer)
		}
	}
	if fields.More {
		t.linef("%sand more", indent)
	}
}

func pathText(field explanation.Field) string { return cmp.Or(field.Path, "a field that is not shown") }

// clock adds the date to a time that is not of today.
func (t *reportText) clock(at time.Time) string {
	at = at.In(t.zone)
	if at.Format(time.DateOnly) != t.now.In(t.zone).Format(time.DateOnly) {
		return at.Format("2006-01-02 15:04:05.000")
	}
	return at.Format("15:04:05.000")
}

func rounded(d time.Duration) time.Duration {
	switch {
	case d >= 10*time.Second:
		return d.Round(time.Second)
	case d >= 10*time.Millisecond:
		return d.Round(time.Millisecond)
	default:
		return max(d, 0).Round(10 * time.Microsecond)
	}
}
