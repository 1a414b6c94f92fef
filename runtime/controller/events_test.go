package controller_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

func TestG16AnErrorWhoseTextVariesMakesFewEvents(t *testing.T) {
	onBothPaths(t, func(e *env) {
		const failures = 40
		var calls journal[string]
		p := e.process()
		p.widgets(widgetSpec{Options: quickRetry, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			if n := calls.add(w.Name); n <= failures {
				return ctrl.Done(), fmt.Errorf("request %d failed", n)
			}
			return ctrl.Done(), nil
		}})
		create(e, widgets, "a", `{}`)
		p.start()
		e.equal("reconciles", calls.len(), failures+1)
		e.equal("events", len(e.eventsThatSay("failed")), 10)
		e.equal("the last one counts the rest", e.eventsThatSay("request 10 ")[0].Series != nil, true)
	})
}

func TestG16EventsOfAMassFailureWaitTheirTurn(t *testing.T) {
	onBothPaths(t, func(e *env) {
		const objects, retries, burst, perSecond = 220, 3, 200, 10
		p := e.process()
		c := p.widgets(widgetSpec{})
		start := time.Now()
		for range retries {
			for i := range objects {
				c.Events().Warning(&metav1.ObjectMeta{Namespace: e.ns, Name: fmt.Sprint("w", i)}, "Error", "failed")
			}
		}
		p.start()
		e.until("counts are sent", func() bool { return e.proxy.Count(match{Verb: "patch", Resource: "events"}) > 0 })
		e.equal("events", len(e.eventsThatSay("failed")), objects)
		requests := e.proxy.Count(match{Resource: "events"})
		if limit := burst + perSecond*time.Since(start).Seconds(); float64(requests) > limit {
			e.Errorf("%d requests, want at most %.0f", requests, limit)
		}
	})
}

func TestG16AnEventOutlastsALostReplyAndItsExpiry(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		c := p.widgets(widgetSpec{})
		p.start()
		warn := func(note string) {
			c.Events().Warning(&metav1.ObjectMeta{Namespace: e.ns, Name: "a"}, "Error", "%s", note)
			p.settle()
		}
		e.proxy.Inject(match{Verb: "create", Resource: "events"}, fault{Times: 1, Drop: true})
		warn("lost")
		warn("lost")
		warn("expired")
		expired := e.eventsThatSay("expired")[0].Name
		e.must(e.cluster.Client.EventsV1().Events(e.ns).Delete(e.Context(), expired, metav1.DeleteOptions{}))
		warn("expired")

		for _, note := range []string{"lost", "expired"} {
			events := e.eventsThatSay(note)
			e.equal(note+": events", len(events), 1)
			e.equal(note+": counted twice", events[0].Series != nil && events[0].Series.Count == 2, true)
		}
	})
}
