package roundtrip

import (
	"os"
	"path/filepath"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: a.io
  scope: Cluster
  names: {kind: A, plural: as}
  versions:
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          size: {x-kubernetes-int-or-string: true, pattern: "[KMGTPE]i"}
`

// The round trips prove only as much as the comparison notices.
func TestChanges(t *testing.T) {
	file := filepath.Join(t.TempDir(), "crds.yaml")
	if err := os.WriteFile(file, []byte(definition), 0o644); err != nil {
		t.Fatal(err)
	}
	kinds, err := Kinds(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		sent, got string
		changes   int
	}{
		{`{"spec": {}, "pruned": 1}`, `{}`, 0},
		{`{"size": "1000m"}`, `{"size": "1"}`, 0},
		{`{"size": "1000m"}`, `{"size": "2"}`, 1},
		{`{"spec": {"a": 0}}`, `{}`, 1},
		{`{"spec": {"a": false, "b": [], "c": {}, "d": null}}`, `{"spec": {"e": ""}}`, 5},
		{`{"spec": {"a": [9007199254740993]}}`, `{"spec": {"a": [9007199254740992]}}`, 1},
	} {
		var sent, got map[string]any
		if utiljson.Unmarshal([]byte(c.sent), &sent) != nil || utiljson.Unmarshal([]byte(c.got), &got) != nil {
			t.Fatal("bad JSON in", c)
		}
		stored, err := kinds[0].Case("case", sent)
		if changes := stored.Changes(got); err != nil || len(changes) != c.changes {
			t.Errorf("%s to %s: got %q and %v, want %d changes", c.sent, c.got, changes, err, c.changes)
		}
	}
}
