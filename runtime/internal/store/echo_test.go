package store

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// The event of version 2 overtakes the reply to our write, and the subscriber asks
// whether it is an echo either before or after that reply.
func TestG4AnEchoIsKnownWheneverItIsAskedFor(t *testing.T) {
	node := func(version string) *kube.Object {
		return kube.Wrap(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "u", ResourceVersion: version}})
	}
	for name, c := range map[string]struct {
		reply     *kube.Object
		reactions int
	}{
		"the write made that version": {reply: node("2")},
		"the write made another":      {reply: node("3"), reactions: 1},
		"the write failed":            {reactions: 1},
	} {
		for _, late := range []bool{false, true} {
			everything, err := ParseScope(kube.Scope{})
			if err != nil {
				t.Fatal(err)
			}
			s := New(Form{Resource: kube.Resource{Kind: "Node", Type: reflect.TypeFor[*corev1.Node]()}}, everything)
			var event Event
			s.Subscribe(func(e Event) { event = e })
			key := kube.Key{Name: "a"}
			claim := s.Claim(key, "", us)
			s.Apply(Change{Key: key, Item: s.NewItem(node("2"), false), Position: "2"})

			reactions := 0
			if late {
				s.Settle(claim, c.reply)
			}
			event.UnlessEcho(us, func() { reactions++ })
			if !late {
				s.Settle(claim, c.reply)
			}
			if reactions != c.reactions {
				t.Errorf("%s, asked late: %v: %d reactions, want %d", name, late, reactions, c.reactions)
			}
		}
	}
}
