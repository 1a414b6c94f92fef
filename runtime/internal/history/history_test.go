package history

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

var (
	widget  = kube.Resource{Kind: "Widget"}
	keyA    = kube.Key{Name: "a"}
	updated = queue.Cause{Type: queue.Updated}
	child   = queue.Cause{Type: queue.Updated, Kind: "Deployment", Key: kube.Key{Name: "d"}}
)

func fieldsOf(paths ...string) (fields explanation.Fields) {
	for _, p := range paths {
		fields.List = append(fields.List, explanation.Field{Path: p, Writer: "them"})
	}
	return fields
}

// bench is a history with its queue.
type bench struct {
	*History
	kind  kube.Resource
	queue *queue.Queue[kube.Key]
	loops []explanation.Loop
}

func newBench() *bench { return benchIn(new(Group), widget) }

func benchIn(g *Group, kind kube.Resource) *bench {
	return &bench{History: g.New(), kind: kind, queue: queue.New[kube.Key](nil)}
}

func (b *bench) change(key kube.Key, cause queue.Cause, paths ...string) {
	b.Queue(key, cause, fieldsOf(paths...), func() uint64 { return b.queue.Add(key, queue.Fresh, cause) })
}

func (b *bench) reconcile(writes ...explanation.Write) {
	key, _ := b.queue.Get()
	b.finish(key, writes...)
}

func (b *bench) finish(key kube.Key, writes ...explanation.Write) {
	turn := b.queue.Turn(key)
	r, loop := b.Begin(b.kind, key, turn, fmt.Sprint(turn.Number))
	if loop != nil {
		b.loops = append(b.loops, *loop)
	}
	for _, w := range writes {
		r.Add(w)
	}
	r.End(explanation.Outcome{Result: "done"})
	turn.Next = retry.Step{Action: retry.Forget}
	b.queue.Done(key)
}

func TestFieldsGoToTheReconcileThatGetsTheirCause(t *testing.T) {
	b := newBench()
	b.change(keyA, updated, ".one")
	b.change(keyA, child, ".two")
	b.change(keyA, updated, ".one", ".three")
	key, _ := b.queue.Get()
	b.change(keyA, updated, ".late")
	b.finish(key)
	b.reconcile()

	entries, _ := b.Of(keyA)
	want := [][]explanation.Cause{
		{{Type: "updated", Fields: fieldsOf(".one", ".three")}, {Type: "updated", Kind: "Deployment", Name: "d", Fields: fieldsOf(".two")}},
		{{Type: "updated", Fields: fieldsOf(".late")}},
	}
	if diff := cmp.Diff(want, [][]explanation.Cause{entries[0].Causes, entries[1].Causes}); diff != "" {
		t.Error(diff)
	}
}

func TestNoiseDoesNotPushOutWhatMatters(t *testing.T) {
	b := newBench()
	var writes []explanation.Write
	for range 100 {
		writes = append(writes, explanation.Write{Skipped: true})
	}
	for range 15 {
		b.change(keyA, queue.Cause{Type: queue.Enqueued})
		b.reconcile(append(writes, explanation.Write{Verb: "apply"})...)
	}
	for i := range 100 {
		b.Filter(keyA, child, fieldsOf(fmt.Sprint(".f", i/2)))
	}
	entries, _ := b.Of(keyA)
	if len(entries) != maxReconciles+maxSkipped {
		t.Fatalf("%d entries", len(entries))
	}
	first, last := entries[0], entries[len(entries)-1]
	if first.ID != "6" || first.Writes[maxWrites].Verb != "apply" || first.MoreSkipped != 100-maxWrites {
		t.Errorf("the first is %+v", first)
	}
	if last.Repeats != 1 || last.Causes[0].Fields.List[0].Path != ".f49" {
		t.Errorf("the last is %+v", last)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for name, c := range map[string]struct{ objects, reconciles, parts, length int }{
		"many small objects": {40000, 1, 1, 10},
		"few large ones":     {60, 12, 33, maxPathBytes},
	} {
		before, b := heap(), newBench()
		long := func() string { return strings.Repeat("x", c.length) }
		for i := range c.objects {
			key := kube.Key{Name: fmt.Sprint(i)}
			for range c.reconciles {
				var writes []explanation.Write
				for part := range c.parts {
					cause := queue.Cause{Type: queue.Updated, Kind: "Pod", Key: kube.Key{Name: fmt.Sprint(long(), part)}}
					b.change(key, cause, long(), long()+"2", long()+"3")
					writes = append(writes, explanation.Write{Name: long(), Fields: fieldsOf(long(), long(), long())})
				}
				b.reconcile(writes...)
			}
		}
		held := heap() - before
		first, _ := b.Of(kube.Key{Name: "0"})
		last, _ := b.Of(kube.Key{Name: fmt.Sprint(c.objects - 1)})
		if held > Budget || held < Budget/4 || len(first) > 0 || len(last) == 0 {
			t.Errorf("%s: %d bytes for a budget of %d, with %d entries of the first and %d of the last",
				name, held, Budget, len(first), len(last))
		}
	}
}
