package history

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

func wrote(kind, name string, paths ...string) explanation.Write {
	return explanation.Write{Verb: "patch", Kind: kind, Name: name, Fields: fieldsOf(paths...)}
}

func wroteStatus(kind, name string, paths ...string) explanation.Write {
	w := wrote(kind, name, paths...)
	w.Subresource = "status"
	return w
}

func changeOf(kind, name string, what queue.CauseType) queue.Cause {
	return queue.Cause{Type: what, Kind: kind, Key: kube.Key{Name: name}}
}

// round has one change start a reconcile, which takes a moment.
func (b *bench) round(name string, cause queue.Cause, path string, writes ...explanation.Write) {
	var paths []string
	if path != "" {
		paths = []string{path}
	}
	b.change(kube.Key{Name: name}, cause, paths...)
	b.reconcile(writes...)
	time.Sleep(time.Millisecond)
}

func (b *bench) warnings() (all string) {
	for _, loop := range b.loops {
		if loop.Recreated {
			loop.Field.Path = "recreated"
		}
		all += fmt.Sprintf("%s %s %s %s;", loop.Kind, loop.Name, loop.Field.Path, loop.Answer)
	}
	return all
}

func TestWhatCountsAsALoop(t *testing.T) {
	apply, observe := wrote("Deployment", "d", ".spec.stamp"), wroteStatus("Widget", "a", ".status.observedGeneration")
	skipped := explanation.Write{Kind: "Deployment", Name: "d", Skipped: true}
	create, remove := explanation.Write{Verb: "create", Kind: "Pod"}, explanation.Write{Verb: "delete", Kind: "Pod", Name: "p"}
	var many []string
	for i := range 7 {
		many = append(many, fmt.Sprint(".f", i))
	}
	for name, c := range map[string]struct {
		round func(b *bench, i int)
		want  string
	}{
		"a clientset stamps its status": {
			func(b *bench, _ int) { b.round("a", updated, ".status.at", wroteStatus("Widget", "a")) }, "Widget a .status.at [];",
		},
		"a clientset stamps an annotation": {
			func(b *bench, _ int) { b.round("a", updated, ".metadata.annotations.at", wrote("Widget", "a")) },
			"Widget a .metadata.annotations.at [];",
		},
		"a fight": {func(b *bench, _ int) { b.round("a", child, ".spec.stamp", apply) }, "Deployment d .spec.stamp [.spec.stamp];"},
		"a status that follows each write": {
			func(b *bench, _ int) { b.round("a", child, ".status.observedGeneration", apply) },
			"Deployment d .status.observedGeneration [.spec.stamp];",
		},
		"among other fields": {
			func(b *bench, i int) {
				b.change(keyA, updated, many...)
				b.change(keyA, child, fmt.Sprint(".spec.a", i), fmt.Sprint(".spec.b", i))
				b.reconcile(wrote("Widget", "a"), apply)
				time.Sleep(time.Millisecond)
			},
			"Widget a .f0 [];",
		},
		"a child that is made again": {
			func(b *bench, _ int) { b.round("a", changeOf("Pod", "p", queue.Deleted), "", create) }, "Pod p recreated [];",
		},
		"a child that is deleted again": {
			func(b *bench, _ int) { b.round("a", changeOf("Pod", "p", queue.Created), "", remove) }, "Pod p recreated [];",
		},
		"two that stamp their own status": {
			func(b *bench, _ int) {
				b.round("a", changeOf("Widget", "b", queue.Updated), ".status.at", wroteStatus("Widget", "a", ".status.at"))
				b.round("b", changeOf("Widget", "a", queue.Updated), ".status.at", wroteStatus("Widget", "b", ".status.at"))
			},
			"Widget a .status.at [];Widget b .status.at [];",
		},
		"two that stamp each other's status": {
			func(b *bench, _ int) {
				b.round("a", updated, ".status.at", wroteStatus("Widget", "b", ".status.at"))
				b.round("b", updated, ".status.at", wroteStatus("Widget", "a", ".status.at"))
			},
			"Widget b .status.at [];Widget a .status.at [];",
		},

		"edits of the spec":      {func(b *bench, _ int) { b.round("a", updated, ".spec.size", apply, observe) }, ""},
		"edits of an annotation": {func(b *bench, _ int) { b.round("a", updated, ".metadata.annotations.x", observe) }, ""},
		"edits that come with another's status": {
			func(b *bench, _ int) {
				b.change(keyA, updated, ".status.theirs")
				b.round("a", updated, ".spec.size", observe)
			}, "",
		},
		"edits that a child's status follows": {
			func(b *bench, _ int) {
				b.change(keyA, child, ".status.observedGeneration")
				b.round("a", updated, ".spec.size", apply, observe)
				b.round("a", child, ".status.observedGeneration", skipped)
			}, "",
		},
		"edits that a clientset notes in an annotation": {
			func(b *bench, _ int) {
				b.round("a", updated, ".spec.size", wrote("Widget", "a"))
				b.round("a", updated, ".metadata.annotations.size")
			}, "",
		},
		"edits of a watched object": {func(b *bench, _ int) { b.round("a", changeOf("Secret", "s", queue.Updated), ".data", apply) }, ""},
		"a rollout that two pass on": {
			func(b *bench, _ int) {
				b.round("b", child, ".status.readyReplicas", skipped, wroteStatus("Widget", "b", ".status.ready"))
				b.round("a", changeOf("Widget", "b", queue.Updated), ".status.ready", wroteStatus("Widget", "a", ".status.ready"))
				b.round("b", changeOf("Widget", "a", queue.Updated), ".status.ready")
			}, "",
		},
		"one Pod after another": {
			func(b *bench, i int) { b.round("a", changeOf("Pod", fmt.Sprint(i), queue.Deleted), "", create) }, "",
		},
		"another field each time": {func(b *bench, i int) { b.round("a", child, fmt.Sprint(".spec.f", i), apply) }, ""},
		"retries":                 {func(b *bench, _ int) { b.round("a", queue.Cause{Type: queue.Retry}, "", apply) }, ""},
		"a slow fight": {
			func(b *bench, _ int) {
				b.round("a", child, ".spec.stamp", apply)
				time.Sleep(4 * time.Second)
			}, "",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench()
			for i := range 5 * LoopCount {
				c.round(b, i)
			}
			if got := b.warnings(); got != c.want {
				t.Errorf("%s: %q, want %q", name, got, c.want)
			}
		})
	}
}

func TestALoopMayRunThroughTwoControllers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := new(Group)
		widgets, gadgets := benchIn(g, widget), benchIn(g, kube.Resource{Kind: "Gadget"})
		for range 2 * LoopCount {
			widgets.round("a", changeOf("Gadget", "a", queue.Updated), ".status.at", wroteStatus("Widget", "a", ".status.seen"))
			gadgets.round("a", changeOf("Widget", "a", queue.Updated), ".status.seen", wroteStatus("Gadget", "a", ".status.at"))
		}
		if got := widgets.warnings() + gadgets.warnings(); got != "Gadget a .status.at [];Widget a .status.seen [];" {
			t.Error(got)
		}
	})
}

func TestWhenALoopGetsAnotherWarning(t *testing.T) {
	for name, c := range map[string]struct {
		between func(*bench)
		want    int
	}{
		"a successor":    {func(b *bench) { b.round("a", queue.Cause{Type: queue.Created}, "") }, 2},
		"a quiet minute": {func(*bench) { time.Sleep(LoopWindow + time.Second) }, 2},
		"a short pause":  {func(*bench) { time.Sleep(LoopWindow * 3 / 4) }, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench()
			for range 2 {
				for range 2 * LoopCount {
					b.round("a", child, ".spec.stamp", wrote("Deployment", "d", ".spec.stamp"))
				}
				c.between(b)
			}
			if len(b.loops) != c.want {
				t.Errorf("%s: %d warnings, want %d", name, len(b.loops), c.want)
			}
		})
	}
}
