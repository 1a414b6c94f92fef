package store

import (
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

var hiddenKey = kube.Key{Name: "a"}

func nodeAt(version string) *kube.Object {
	return kube.Wrap(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "u", ResourceVersion: version}})
}

func report(s *Store, version string) {
	s.Apply(Change{Key: hiddenKey, Item: s.NewItem(nodeAt(version), false), Position: version})
}

// hiding returns a store that has taken version 2 for deleted, and a request from before that.
func hiding(t *testing.T) (*Store, Request) {
	everything, err := ParseScope(kube.Scope{})
	if err != nil {
		t.Fatal(err)
	}
	s := New(Form{Resource: kube.Resource{Kind: "Node", Type: reflect.TypeFor[*corev1.Node]()}}, everything)
	report(s, "2")
	early := s.Begin()
	s.Forget(hiddenKey, "u")
	return s, early
}

func TestWhatMayPrecedeADeletionOnlyContestsIt(t *testing.T) {
	for name, sign := range map[string]func(*Store, Request){
		"an event": func(s *Store, _ Request) { report(s, "3") },
		"a reply":  func(s *Store, early Request) { s.Learn(early, nodeAt("3")) },
		"a list":   func(s *Store, early Request) { s.Replace(early, []*Item{s.NewItem(nodeAt("3"), false)}, "3") },
	} {
		t.Run(name, func(t *testing.T) {
			s, early := hiding(t)
			sign(s, early)
			if item := s.Table.Item(hiddenKey); item != nil {
				t.Errorf("readers see version %s", item.Version)
			}
			if keys := s.TakeContested(); len(s.Contested()) != 1 || !slices.Equal(keys, []kube.Key{hiddenKey}) {
				t.Errorf("contested: %v, with %d signals", keys, len(s.Contested()))
			}
		})
	}
}

func TestARevivalShowsWhatTheWatchHasSeenSince(t *testing.T) {
	s, _ := hiding(t)
	report(s, "3")
	req := s.Begin()
	report(s, "4")
	var heard []string
	s.Subscribe(func(event Event) { heard = append(heard, event.New.Version) })
	s.Learn(req, nodeAt("3"))
	if got := s.Table.Item(hiddenKey).Version; got != "4" || !slices.Equal(heard, []string{"4"}) || s.Pending() != 0 {
		t.Errorf("readers see version %s, subscribers heard of %v, and %d keys are pending", got, heard, s.Pending())
	}
}
