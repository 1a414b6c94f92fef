package status

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

func invalid(errs ...*field.Error) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(schema.GroupKind{}, "a", errs)
}

// brokenRule is what a server says of a CEL rule on the status that allows at most one of two fields.
func brokenRule(status jsontree.Object, a, b string) []*field.Error {
	if status[a] == nil || status[b] == nil {
		return nil
	}
	return []*field.Error{field.Invalid(field.NewPath("status"), "object", "a rule")}
}

// refuseAndRetry has a status refused, changes the spec, and reconciles three more times. It returns what the next one sees.
func (s *server) refuseAndRetry(first func(*widget), later func(w *widget, n int)) *widget {
	draft, w := s.reconcile()
	first(w)
	s.equal("the first status is refused", Refused(draft.Save(s.Context(), nil)), true)

	s.edit(`{"spec":{"size":1}}`)
	s.reply()
	for n := range 3 {
		draft, w = s.reconcile()
		later(w, n)
		_ = draft.Save(s.Context(), nil) // the callers look at what is left
	}
	_, w = s.reconcile()
	return w
}

func untouched(*widget, int) {}

func manyLabels(n int) map[string]string {
	labels := map[string]string{}
	for i := range n {
		labels[strconv.Itoa(i)] = "x"
	}
	return labels
}

func TestG16AnIDStaysThatARuleExcludesTogetherWithAnotherValue(t *testing.T) {
	for _, c := range []struct {
		name, other string
		set         func(*widget)
		later       func(*widget, int)
	}{
		{"a string", "note", func(w *widget) { w.Status.Note = "n" }, untouched},
		{"a map", "labels", func(w *widget) { w.Status.Labels = manyLabels(2) }, untouched},
		{"a list", "parts", func(w *widget) { w.Status.Parts = []part{{Name: "p"}} }, untouched},
		{
			"a string that each reconcile sets", "note",
			func(w *widget) { w.Status.Note = "n" }, func(w *widget, n int) { w.Status.Note = strconv.Itoa(n) },
		},
		{
			"a string beyond the last dry run", "note",
			func(w *widget) { w.Status.Note, w.Status.Labels = "n", manyLabels(maxDryRuns) }, untouched,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newServer(t, `{}`)
			s.admit = func(status jsontree.Object) error { return invalid(brokenRule(status, "id", c.other)...) }
			w := s.refuseAndRetry(func(w *widget) { w.Status.ID = "1"; c.set(w) }, c.later)
			s.equal("the ID", w.Status.ID, "1")
			s.must(s.saver.TakeDrops(key))
		})
	}
}

func TestG16TheOrderOfFaultsDoesNotCostAnID(t *testing.T) {
	s := newServer(t, `{}`)
	s.admit = func(status jsontree.Object) error {
		var errs []*field.Error
		for _, name := range []string{"0", "1"} {
			if jsontree.Member(status, "labels")[name] != nil {
				errs = append(errs, field.Invalid(field.NewPath("status", "labels", name), "x", "a pattern"))
			}
		}
		if status["id"] == nil {
			slices.Reverse(errs)
		}
		return invalid(append(errs, brokenRule(status, "id", "note")...)...)
	}
	w := s.refuseAndRetry(func(w *widget) { w.Status.ID, w.Status.Note, w.Status.Labels = "1", "n", manyLabels(2) }, untouched)
	s.equal("the ID", w.Status.ID, "1")
	s.equal("invalid labels", len(w.Status.Labels), 0)
}

func refusingNotes(otherwise error) func(jsontree.Object) error {
	return func(status jsontree.Object) error {
		if status["note"] != nil {
			return invalid(field.Invalid(field.NewPath("status", "note"), "n", "a pattern"))
		}
		return otherwise
	}
}

func TestG16ASearchThatAnOutageEndedIsRepeated(t *testing.T) {
	s := newServer(t, `{}`)
	s.admit, s.dryRunFailures = refusingNotes(nil), []error{errDown}
	s.refuseAndRetry(func(w *widget) { w.Status.ID, w.Status.Note = "1", "n" }, untouched)
	s.equal("status", s.status(), `{"id":"1"}`)
}

func TestG16ASearchThatAdmissionEndedWaits(t *testing.T) {
	s := newServer(t, `{}`)
	s.admit = refusingNotes(apierrors.NewForbidden(schema.GroupResource{}, "a", errors.New("denied")))
	s.refuseAndRetry(func(w *widget) { w.Status.ID, w.Status.Note = "1", "n" }, untouched)
	s.equal("dry runs", s.dryRuns, 1)
}
