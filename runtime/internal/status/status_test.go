package status

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

var (
	errDown     = apierrors.NewServiceUnavailable("down")
	errInvalid  = apierrors.NewInvalid(schema.GroupKind{}, "a", nil)
	errConflict = apierrors.NewConflict(schema.GroupResource{}, "a", errors.New("modified"))
	errNotFound = apierrors.NewNotFound(schema.GroupResource{}, "a")

	reconciled = Ready{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled"}
	failed     = Ready{Type: "Ready", Status: metav1.ConditionFalse, Reason: "Error", Message: "no"}
)

func TestG6OnlyWhatChangedIsSaved(t *testing.T) {
	setID := func(w *widget) { w.Status.ID = "1" }
	for name, c := range map[string]struct {
		before, meanwhile, after string
		edit                     func(*widget)
		protobuf                 bool
		patches, reads           int
	}{
		"no change sends nothing": {before: `{"id":"1"}`, edit: setID, after: `{"id":"1"}`},
		"the first status":        {before: `null`, edit: setID, after: `{"id":"1"}`, patches: 1},
		"a cleared field goes": {
			before: `{"id":"1","note":"n"}`, edit: func(w *widget) { w.Status.Note = "" },
			after: `{"id":"1"}`, patches: 1,
		},
		"fields that the type lacks stay": {
			before: `{"extra":1,"parts":[{"extra":2,"name":"p"}]}`, edit: func(w *widget) { w.Status.Parts[0].State = "up" },
			after: `{"extra":1,"parts":[{"extra":2,"name":"p","state":"up"}]}`, patches: 1,
		},
		"they stay though the cache lacks them too": {
			before: `{"parts":[{"extra":2,"name":"p"}]}`, edit: func(w *widget) { w.Status.Parts[0].State = "up" },
			after: `{"parts":[{"extra":2,"name":"p","state":"up"}]}`, protobuf: true, patches: 1, reads: 1,
		},
		"another writer's field stays": {
			before: `{}`, edit: setID, meanwhile: `{"note":"theirs"}`,
			after: `{"id":"1","note":"theirs"}`, patches: 2, reads: 1,
		},
		"another writer's list item stays": {
			before: `{"parts":[{"name":"p"}]}`, edit: func(w *widget) { w.Status.Parts[0].State = "up" },
			meanwhile: `{"parts":[{"name":"p"},{"name":"q"}]}`,
			after:     `{"parts":[{"name":"p","state":"up"},{"name":"q"}]}`, patches: 2, reads: 1,
		},
		"another writer has made the same change": {
			before: `{}`, edit: setID, meanwhile: `{"id":"1"}`,
			after: `{"id":"1"}`, patches: 1, reads: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, c.before)
			s.protobuf = c.protobuf
			s.reply()
			draft, w := s.reconcile()
			c.edit(w)
			if c.meanwhile != "" {
				s.edit(`{"status":` + c.meanwhile + "}")
			}
			s.must(draft.Save(t.Context(), nil))
			s.equal("status", s.status(), c.after)
			s.equal("patches", s.patches, c.patches)
			s.equal("reads", s.reads, c.reads)
		})
	}
}

func TestG6AStatusEndsWithItsObject(t *testing.T) {
	for name, end := range map[string]func(*server){
		"it is deleted":      func(s *server) { s.live = nil },
		"it has a successor": func(s *server) { s.edit(`{"metadata":{"uid":"next"},"status":null}`) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, `{}`)
			draft, w := s.reconcile()
			w.Status.ID = "1"
			end(s)
			s.must(draft.Save(t.Context(), nil))
			s.equal("status", s.status(), "null")
			s.equal("kept", s.saver.Unsaved(key), false)
		})
	}
}

func TestG6AStatusIsKeptAfterAnyFailure(t *testing.T) {
	for name, c := range map[string]struct {
		failures []error
		want     error
		hopeless bool
	}{
		"the server is down":     {failures: []error{errDown}, want: errDown},
		"the path is not served": {failures: []error{kube.ErrNotServed}, want: kube.ErrNotServed},
		"conflicts do not end":   {failures: slices.Repeat([]error{errConflict}, write.MaxAttempts), want: errConflict},
		"the status is invalid":  {failures: []error{errInvalid}, want: errInvalid, hopeless: true},
		"the CRD has no /status": {failures: []error{errNotFound}, want: ErrNoSubresource, hopeless: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, `{}`)
			s.failures = c.failures
			draft, w := s.reconcile()
			w.Status.ID = "1"
			err := draft.Save(t.Context(), nil)
			s.fails(err, c.want)
			s.equal("hopeless", Hopeless(err), c.hopeless)
			s.equal("kept", s.saver.Unsaved(key), true)

			s.edit(`{"status":{"note":"theirs"}}`)
			s.must(s.saver.Resend(t.Context(), s, key))
			s.equal("sent again", s.stored().Status.ID == "1", true)
			s.equal("the other writer's note", s.stored().Status.Note, "theirs")
			s.equal("keys left", len(s.saver.Keys()), 0)
		})
	}
}

// withUnsaved returns a server whose first save has failed with err.
func withUnsaved(t *testing.T, err error) *server {
	s := newServer(t, `{}`)
	s.failures = slices.Repeat([]error{err}, 100)
	draft, w := s.reconcile()
	w.Status.ID = "1"
	s.fails(draft.Save(t.Context(), nil), err)
	return s
}

func TestG6OnlyTheStatusOfAnUncachedObjectIsGivenUp(t *testing.T) {
	s := withUnsaved(t, errDown)
	s.saver.BeginShutdown()
	for attempts := 1; attempts < 40; attempts++ {
		s.equal("worth waiting for in a shutdown", s.saver.WorthGrace(key), attempts < 8)
		s.fails(s.saver.Resend(t.Context(), s, key), errDown)
	}
	s.must(s.saver.TakeDrops(key))

	s.cached = nil
	for range 20 {
		s.equal("kept", s.saver.Unsaved(key), true)
		s.saver.Postponed(s, key, errDown)
	}
	s.equal("kept", s.saver.Unsaved(key), false)
	s.fails(s.saver.TakeDrops(key), errDown)
}

func TestG16ARefusedFieldIsShownUntilPatienceRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := apierrors.NewInvalid(schema.GroupKind{}, "a", field.ErrorList{field.Required(field.NewPath("status", "note"), "")})
		s := newServer(t, `{}`)
		s.failures = []error{refusal, refusal, refusal}
		draft, w := s.reconcile()
		w.Status.ID, w.Status.Note = "1", "invalid"
		s.fails(draft.Save(t.Context(), nil), refusal)
		for range 2 {
			s.must(s.saver.TakeDrops(key))
			time.Sleep(20 * time.Minute)
			draft, w = s.reconcile()
			s.equal("the note that it sees", w.Status.Note, "invalid")
			s.fails(draft.Save(t.Context(), nil), refusal)
		}
		s.fails(s.saver.TakeDrops(key), refusal)
		draft, _ = s.reconcile()
		s.must(draft.Save(t.Context(), nil))
		s.equal("status", s.status(), `{"id":"1"}`)
	})
}

func TestG6AFalse404CostsNoAttempt(t *testing.T) {
	s := withUnsaved(t, kube.ErrNotServed)
	for range 30 {
		s.fails(s.saver.Resend(t.Context(), s, key), kube.ErrNotServed)
	}
	s.failures = nil
	s.must(s.saver.Resend(t.Context(), s, key))
	s.equal("status", s.status(), `{"id":"1"}`)
}

func TestG6AStatusWaitsForAnOptionalKindToComeBack(t *testing.T) {
	s := withUnsaved(t, errDown)
	object := s.live
	s.live, s.cached, s.failures, s.unavailable = nil, nil, nil, true
	s.fails(s.saver.Resend(t.Context(), s, key), kube.ErrNotServed)

	s.live, s.unavailable = object, false
	s.must(s.saver.Resend(t.Context(), s, key))
	s.equal("status", s.status(), `{"id":"1"}`)
}

func TestTheReadyConditionMovesOnlyWithTheOutcome(t *testing.T) {
	const longAgo = "2020-01-01T00:00:00Z"
	s := newServer(t, `{"observedGeneration":1,"conditions":[{"type":"Other","status":"True"},`+
		`{"type":"Ready","status":"False","reason":"Error","message":"no","observedGeneration":1,"lastTransitionTime":"`+longAgo+`"}]}`)
	save := func(ready Ready) metav1.Condition {
		draft, _ := s.reconcile()
		s.must(draft.Save(t.Context(), &ready))
		return s.stored().Status.Conditions[1]
	}

	save(failed)
	s.equal("patches for the same outcome", s.patches, 0)

	wordy := failed
	wordy.Message = strings.Repeat("x", 5000)
	condition := save(wordy)
	s.equal("length of the message", len(condition.Message), 4096)
	s.equal("year of the transition", condition.LastTransitionTime.UTC().Year(), 2020)

	s.edit(`{"metadata":{"generation":2}}`)
	s.reply()
	condition = save(reconciled)
	s.equal("status", condition.Status, metav1.ConditionTrue)
	s.equal("the transition is new", condition.LastTransitionTime.UTC().Year() > 2020, true)
	s.equal("the condition's generation", condition.ObservedGeneration, int64(2))
	s.equal("observedGeneration", s.stored().Status.ObservedGeneration, int64(2))
	s.equal("the other condition", s.stored().Status.Conditions[0].Type, "Other")
}

func TestOnlyAGenerationThatWasActedOnIsObserved(t *testing.T) {
	for name, c := range map[string]struct {
		ours bool
		want int64
	}{
		"somebody else changes the spec": {want: 1},
		"the reconcile changes the spec": {ours: true, want: 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, `{}`)
			draft, w := s.reconcile()
			s.edit(`{"metadata":{"generation":2},"spec":{"size":1}}`)
			reply := s.reply()
			if c.ours {
				s.versions.Wrote(w.ResourceVersion, reply.Item)
			}
			s.must(draft.Save(t.Context(), &reconciled))
			s.equal("observedGeneration", s.stored().Status.ObservedGeneration, c.want)
			s.equal("patches, with the newest version cached", s.patches, 1)
		})
	}
}

func TestG6SettlesWithoutASubresource(t *testing.T) {
	s := newServer(t, `{}`)
	s.saver.Resource.StatusSubresource = false
	for range 3 {
		draft, _ := s.reconcile()
		s.must(draft.Save(t.Context(), &reconciled))
	}
	s.equal("patches", s.patches, 1)
	s.equal("generation", s.stored().Generation, int64(2))
	s.equal("observedGeneration", s.stored().Status.ObservedGeneration, int64(2))
}

func TestSaveOnlyLeavesOutTheRefusedStatus(t *testing.T) {
	s := newServer(t, `{"note":"old"}`)
	draft, w := s.reconcile()
	w.Status.Note = "invalid"
	s.must(draft.SaveOnly(t.Context(), failed))
	s.equal("note", s.stored().Status.Note, "old")
	s.equal("reason", s.stored().Status.Conditions[0].Reason, "Error")
}

func TestSaveNow(t *testing.T) {
	for name, c := range map[string]struct{ meanwhile, version string }{
		"the copy moves to the new version":         {version: "2"},
		"it stays if it lacks another's change too": {meanwhile: `{"spec":{"size":1}}`, version: "1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, `{}`)
			draft, w := s.reconcile()
			if c.meanwhile != "" {
				s.edit(c.meanwhile)
			}
			w.Status.Note = "creating"
			s.must(draft.SaveNow(t.Context()))
			s.equal("status", s.status(), `{"note":"creating"}`)
			s.equal("the copy's version", w.ResourceVersion, c.version)
			_, stray := draft.StrayEdit()
			s.equal("a stray edit", stray, false)

			w.Status.Note = ""
			s.must(draft.Save(t.Context(), nil))
			s.equal("status, once the change is undone", s.status(), `{}`)
		})
	}
}

func TestAReplyKeepsAStatusThatWasNotSent(t *testing.T) {
	s := newServer(t, `{}`)
	draft, w := s.reconcile()
	w.Status.ID = "1"
	s.edit(`{"spec":{"size":3},"status":{"note":"theirs"}}`)
	draft.SetFromReply(s.reply(), false)
	s.equal("size", w.Spec.Size, 3)
	s.must(draft.Save(t.Context(), nil))
	s.equal("status", s.status(), `{"id":"1","note":"theirs"}`)
}

func TestG2StrayEdits(t *testing.T) {
	for name, c := range map[string]struct {
		edit       func(*widget)
		undeclared bool
		want       string
	}{
		"the spec":             {edit: func(w *widget) { w.Spec.Size = 1 }, want: ".spec.size"},
		"a declared status":    {edit: func(w *widget) { w.Status.ID = "1" }},
		"an undeclared status": {edit: func(w *widget) { w.Status.ID = "1" }, undeclared: true, want: ".status.id"},
		"what JSON leaves out": {edit: func(w *widget) { w.Labels = map[string]string{} }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, `{}`)
			s.saver.Declared = !c.undeclared
			draft, w := s.reconcile()
			c.edit(w)
			path, found := draft.StrayEdit()
			s.equal("path", path, c.want)
			s.equal("found", found, c.want != "")
		})
	}
}
