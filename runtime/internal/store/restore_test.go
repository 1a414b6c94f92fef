package store

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// nodesAt makes objects from words such as a5, which is the node a at version 5.
func nodesAt(words string) (nodes []*kube.Object) {
	for _, word := range strings.Fields(words) {
		meta := metav1.ObjectMeta{Name: word[:1], UID: types.UID(word[:1]), ResourceVersion: word[1:]}
		nodes = append(nodes, kube.Wrap(&corev1.Node{ObjectMeta: meta}))
	}
	return nodes
}

// The watch stands at 10, and the list at 99.
func TestG15WhatARelistSaysOfARestore(t *testing.T) {
	for name, test := range map[string]struct {
		held, replied, listed string
		detached, restored    bool
		corrected             string
	}{
		"nothing changed":                     {held: "a5 b6", listed: "a5 b6"},
		"a change that may hide a restore":    {held: "a5 b6", listed: "a5 b20", corrected: "b"},
		"a deletion that may hide one":        {held: "a5 b6", listed: "a5", corrected: "b"},
		"a later version vouches for both":    {held: "a5 b6 c7", listed: "a20 c7"},
		"but not for a reply":                 {held: "a5 c7", replied: "a12", listed: "a20 c7", corrected: "a"},
		"a reply that still stands":           {held: "a5 c7", replied: "a12", listed: "a12 c7"},
		"an object went back":                 {held: "a5", listed: "a4", restored: true, corrected: "a"},
		"only a reply was undone":             {held: "a5", replied: "a12", listed: "a5", restored: true, corrected: "a"},
		"a version that the watch has passed": {held: "a5", listed: "a8", restored: true, corrected: "a"},
		"an object that the watch has passed": {listed: "a10", restored: true, corrected: "a"},
		"a kind that is served again":         {held: "a5", detached: true, listed: "a5"},
	} {
		t.Run(name, func(t *testing.T) {
			everything, err := ParseScope(kube.Scope{})
			if err != nil {
				t.Fatal(err)
			}
			s := New(Form{Resource: kube.Resource{Kind: "Node", Type: reflect.TypeFor[*corev1.Node]()}}, everything)
			itemsAt := func(words string) (items []*Item) {
				for _, node := range nodesAt(words) {
					items = append(items, s.NewItem(node, false))
				}
				return items
			}
			s.Replace(s.Begin(), itemsAt(test.held), "10")
			for _, node := range nodesAt(test.replied) {
				s.Learn(s.Begin(), node)
			}
			var corrected []string
			s.Subscribe(func(event Event) {
				if event.Correction {
					corrected = append(corrected, event.States()[0].Key.Name)
				}
			})

			listed := itemsAt(test.listed)
			if refuted := s.BeliefOfAll().RefutedBy(listed, "99"); refuted != test.restored {
				t.Errorf("refuted is %v", refuted)
			}
			if test.detached {
				s.Detach()
			}
			if found := s.Replace(s.Begin(), listed, "99"); found.Restored != test.restored {
				t.Errorf("restored is %v", found.Restored)
			}
			if !slices.Equal(corrected, strings.Fields(test.corrected)) {
				t.Errorf("corrections for %q, want %q", corrected, test.corrected)
			}
		})
	}
}
