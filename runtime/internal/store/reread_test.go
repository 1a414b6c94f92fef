package store

import (
	"fmt"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

func TestG15AnEchoWithAnotherSpecIsACorrectionOnce(t *testing.T) {
	everything, err := ParseScope(kube.Scope{})
	if err != nil {
		t.Fatal(err)
	}
	resource := kube.Resource{Kind: "Widget", Type: reflect.TypeFor[*unstructured.Unstructured]()}
	resource.Group = "shop.example.com"
	s := New(Form{Resource: resource}, everything)
	var event Event
	s.Subscribe(func(e Event) { event = e })

	key, base := kube.Key{Name: "a"}, ""
	for i, write := range []struct {
		generation int
		spec       string
		corrects   bool
	}{
		{1, `{}`, false},
		{1, `{}`, false},
		{1, `{"size": 7}`, true},
		{1, `{"size": 8}`, false},
		{2, `{"size": 9}`, false},
		{2, `{}`, true},
	} {
		version := fmt.Sprint(i + 1)
		const object = `{"metadata": {"name": "a", "uid": "u", "resourceVersion": %q, "generation": %d}, "spec": %s}`
		raw := kube.RawJSON(fmt.Appendf(nil, object, version, write.generation, write.spec))
		s.Settle(s.Claim(key, base, us), raw.Decode(resource))
		s.Apply(Change{Key: key, Item: s.Decode(raw), Position: version})
		base = version

		reacts := false
		event.UnlessEcho(us, func() { reacts = true })
		if reacts != write.corrects || event.Correction != write.corrects {
			t.Errorf("version %s: its writer reacts: %t, a correction: %t; want %t", version, reacts, event.Correction, write.corrects)
		}
	}
}
