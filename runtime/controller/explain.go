package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// lookupTimeout limits the request that tells an absent object from one outside the selector.
const lookupTimeout = 5 * time.Second

// ExplainHandler answers `ctrlgen explain`, which asks at /debug/explain. It needs [GroupOptions.Explain], and may be
// served once every controller is declared. It checks no credentials, so serve it on loopback only.
func (g *Group) ExplainHandler() http.Handler { return http.HandlerFunc(g.serveExplanation) }

func (g *Group) serveExplanation(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	kind, key := query.Get("kind"), ctrl.Key{Namespace: query.Get("namespace"), Name: query.Get("name")}
	switch {
	case !g.opts.Explain:
		http.Error(w, "this group keeps no history: set GroupOptions.Explain", http.StatusNotImplemented)
		return
	case !kube.IsName(key.Name) || key.Namespace != "" && !kube.IsName(key.Namespace):
		http.Error(w, fmt.Sprintf("%q is neither NAME nor NAMESPACE/NAME", kube.Name(key)), http.StatusBadRequest)
		return
	}
	var report explanation.Report
	var kinds []string
	for _, h := range g.all() {
		if !h.decl.declared() {
			continue
		}
		res := h.decl.primary.Resource()
		kinds = append(kinds, res.Kind)
		if isNamed(res, kind) {
			report.Views = append(report.Views, h.view(r.Context(), key))
		}
	}
	if len(report.Views) == 0 {
		slices.Sort(kinds)
		known := cmp.Or(strings.Join(slices.Compact(kinds), ", "), "nothing")
		http.Error(w, fmt.Sprintf("no controller reconciles %q: this manager reconciles %s", kind, known), http.StatusBadRequest)
		return
	}
	report.Now = time.Now()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(report) // it fails only if the client has gone
}

// isNamed reports whether name is a resource's kind or plural, in any case, with or without its group.
func isNamed(res kube.Resource, name string) bool {
	name, group, qualified := strings.Cut(name, ".")
	return (strings.EqualFold(name, res.Kind) || strings.EqualFold(name, res.Resource)) &&
		(!qualified || strings.EqualFold(group, res.Group))
}

// view returns what the controller knows of an object.
func (h *Handle) view(ctx context.Context, key ctrl.Key) explanation.View {
	d := h.decl
	key.Namespace = cmp.Or(key.Namespace, d.primary.Namespace(), metav1.NamespaceDefault)
	key = d.normal(key)
	v := explanation.View{Controller: d.name, Kind: d.primary.Resource().Kind, Name: kube.Name(key)}
	queued := h.router.queue.State(key)
	v.History, v.Loop = h.router.history.Of(key)
	v.Errors = queued.Errors
	v.State, v.Detail = h.stateOf(ctx, key, queued)

	switch v.State {
	case explanation.Backoff:
		v.Next, v.NextCause = queued.RetryAt, string(CauseRetry)
	case explanation.Idle:
		if period := d.opts.Resync; period > 0 {
			since := h.resyncsSince.Load()
			v.Next, v.NextCause = since.Add(time.Since(*since).Truncate(period)+period), string(CauseResync)
		}
		if at := requeueOf(v.History); queued.Requeues && (v.Next.IsZero() || at.Before(v.Next)) {
			v.Next, v.NextCause = at, string(CauseRequeue)
		}
	}
	return v
}

// requeueOf returns the time that the last reconcile asked for, which is zero if that is forgotten.
func requeueOf(entries []explanation.Entry) time.Time {
	for _, e := range slices.Backward(entries) {
		if e.Outcome != nil {
			return e.Outcome.Next
		}
	}
	return time.Time{}
}

func (h *Handle) stateOf(ctx context.Context, key ctrl.Key, queued queue.State) (state explanation.State, detail string) {
	d := h.decl
	var unsynced []string
	for _, c := range d.caches {
		if !c.Part(key.Namespace).Feed.Health.IsSynced() {
			unsynced = append(unsynced, c.Resource().String())
		}
	}
	switch item := d.primary.Item(key); {
	case queued.Running:
		return explanation.Running, ""
	case queued.Draining:
		return explanation.ShuttingDown, ""
	case !d.primary.Holds(key.Namespace):
		return explanation.OutsideNamespace, strings.Join(d.primary.Namespaces(), ", ")
	case len(unsynced) > 0:
		return explanation.NotSynced, strings.Join(unsynced, ", ")
	case h.standby.Load():
		return explanation.NotLeader, ""
	case !await.Closed(h.synced) || h.resyncsSince.Load() == nil:
		return explanation.Starting, strings.Join(d.opts.After, ", ")
	case queued.Queued:
		return explanation.Queued, ""
	case item != nil && item.Err() != nil:
		return explanation.Undecodable, ""
	case !queued.RetryAt.IsZero():
		return explanation.Backoff, ""
	case item == nil:
		return h.absenceOf(ctx, key)
	case !d.due(item):
		return explanation.Terminating, ""
	case queued.Parked:
		return explanation.Parked, ""
	default:
		return explanation.Idle, ""
	}
}

// absenceOf says why the cache lacks an object.
func (h *Handle) absenceOf(ctx context.Context, key ctrl.Key) (state explanation.State, selectors string) {
	c := h.decl.primary
	scope := c.Part(key.Namespace).Store.Scope
	if !c.Available() {
		return explanation.NotInstalled, ""
	}
	if !c.Selective() {
		return explanation.NotFound, ""
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// A list, because a controller that only reads may not get.
	byName := kube.Scope{Namespace: key.Namespace, Fields: fields.OneTermEqualSelector("metadata.name", key.Name).String()}
	state = explanation.NotFound
	_, err := c.Client().List(ctx, c.Resource().Metadata(), byName, 0, func(raw kube.Raw) {
		state = explanation.OutsideSelector
		if scope.Fields == "" && scope.Contains(raw.Metadata()) {
			state = explanation.NotCached // the watch is behind, or an informer has a selector of its own
		}
	})
	if err != nil {
		state = explanation.NotCached
	}
	if state == explanation.NotFound {
		return state, ""
	}
	return state, scope.Selectors()
}
