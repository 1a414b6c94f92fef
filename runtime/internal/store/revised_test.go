package store

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

func TestG15ASpecThatReadsDifferentlyIsACorrection(t *testing.T) {
	everything, err := ParseScope(kube.Scope{})
	if err != nil {
		t.Fatal(err)
	}
	resource := kube.Resource{Kind: "Widget", Type: reflect.TypeFor[*unstructured.Unstructured]()}
	resource.Group = "shop.example.com"
	s := New(Form{Resource: resource}, everything)
	var event Event
	var logged bool
	s.Subscribe(func(e Event) { event = e })
	s.SetLogger(funcr.New(func(_, _ string) { logged = true }, funcr.Options{}))

	key, base := kube.Key{Name: "a"}, ""
	watch := func(raw kube.Raw) { s.Apply(Change{Key: key, Item: s.Decode(raw), Position: raw.Identity().Version}) }
	list := func(raw kube.Raw) { s.Replace(s.Begin(), []*Item{s.DecodeListed(raw)}, raw.Identity().Version) }
	for _, step := range []struct {
		name                string
		version, generation int
		spec                string
		source              func(kube.Raw)
		foreign, late       bool // The write is another's, or its reply comes after the event.
		corrects, logs      bool
	}{
		{name: "a creation", version: 1, generation: 1, spec: `{}`, source: watch},
		{name: "the same spec", version: 2, generation: 1, spec: `{}`, source: watch},
		{name: "another spec", version: 3, generation: 1, spec: `{"size": 1}`, source: watch, corrects: true, logs: true},
		{name: "a second at that generation", version: 4, generation: 1, spec: `{"size": 2}`, source: watch},
		{name: "a third in a list", version: 5, generation: 1, spec: `{"size": 3}`, source: list, corrects: true, logs: true},
		{name: "the first after a list", version: 6, generation: 1, spec: `{"size": 4}`, source: watch, corrects: true, logs: true},
		{name: "a new generation", version: 7, generation: 2, spec: `{"size": 5}`, source: watch},
		{name: "another's write", version: 8, generation: 2, spec: `{}`, source: watch, foreign: true, corrects: true, logs: true},
		// The feed logs one line for all of these.
		{name: "the same version in a list", version: 8, generation: 2, spec: `{"size": 6}`, source: list, late: true, corrects: true},
		{name: "a late reply", version: 9, generation: 2, spec: `{"size": 7}`, source: watch, late: true, corrects: true, logs: true},
	} {
		const object = `{"metadata": {"name": "a", "uid": "u", "resourceVersion": "%d", "generation": %d}, "spec": %s}`
		raw := kube.RawJSON(fmt.Appendf(nil, object, step.version, step.generation, step.spec))
		event, logged = Event{}, false
		switch {
		case step.foreign:
			step.source(raw)
		case step.late:
			claim := s.Claim(key, base, us)
			step.source(raw)
			s.Settle(claim, raw.Decode(resource))
		default:
			s.Settle(s.Claim(key, base, us), raw.Decode(resource))
			step.source(raw)
		}
		base = raw.Identity().Version

		reacts := false
		event.UnlessEcho(us, func() { reacts = true })
		if reacts != step.corrects || event.Correction != step.corrects || logged != step.logs {
			t.Errorf("%s: we react: %t, a correction: %t, logged: %t", step.name, reacts, event.Correction, logged)
		}
	}
	s.Apply(Change{Key: key, Position: "10"})
	if len(s.revisedAt) > 0 {
		t.Errorf("a deletion leaves %v", s.revisedAt)
	}
}
