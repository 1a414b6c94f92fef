package controller

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/children"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// childWrites are all the writes of children, and their default.
const childWrites = Create | Patch | Delete

// name returns the word for one write in a marker.
func (v Verbs) name() string {
	return [...]string{Create: "create", Update: "update", Patch: "patch", Delete: "delete", PatchStatus: "status"}[v]
}

// onResource returns the verbs that the writes need on the resource itself, the status aside.
func (v Verbs) onResource() (verbs []string) {
	for _, verb := range []Verbs{Create, Update, Patch, Delete} {
		if v&verb != 0 {
			verbs = append(verbs, verb.name())
		}
	}
	return verbs
}

// Writes declares writes to a kind that the controller watches or reads, and returns
// their client. view is the result of [Watches] or [Reads] for the same controller.
func Writes[K cache.Object, V any](h *Handle, view *View[K, V], writes Verbs) *Client[K] {
	c := (*mirror.Cache)(view.Reader)
	if !h.decl.declared() {
		h.decl.faultf("declare the controller before its writes to %s", c.Resource())
	}
	h.declareWrites(c, writes)
	return &Client[K]{client{reconciler: h.reconciler, cache: c, writes: writes, watched: true}}
}

// declareWrites records what a Client needs.
func (h *Handle) declareWrites(c *mirror.Cache, writes Verbs) {
	h.group.need(c, "", "get")
	h.group.need(c, "", writes.onResource()...)
	res := c.Resource()
	if writes&PatchStatus == 0 || res.Type == nil {
		return
	}
	if _, ok := fields.Find(res.Type, "status"); !ok {
		h.decl.faultf("%s has no status to patch", res.Kind)
	}
	h.group.needStatus(c)
}

// checkChildWrites records the faults of the writes that are declared for children, and
// returns their verbs.
func (d *declaration) checkChildWrites(kind string, writes Verbs, config children.Config) []string {
	writes = cmp.Or(writes, childWrites)
	if writes&^childWrites != 0 {
		d.faultf("the writes of its %s children can be only Create, Patch and Delete", kind)
	}
	if config.Replace != "" && !isPropagation(config.Replace) {
		d.faultf("Replace of its %s children cannot be %q: use one of metav1's propagation policies", kind, config.Replace)
	}
	for _, option := range []struct {
		name  string
		set   bool
		needs Verbs
	}{
		{"Replace", config.Replace != "", childWrites},
		{"TakeOver", config.TakeOver, Patch},
		{"TakeOverFrom", len(config.TakeOverFrom) > 0, Patch},
		{"Prune", config.Prune, Delete},
		{"Adopt", config.Adoption != nil, Patch},
	} {
		if missing := option.needs &^ writes; option.set && missing != 0 {
			d.faultf("%s of its %s children needs the writes %q", option.name, kind, missing.onResource())
		}
	}
	return (writes & childWrites).onResource()
}

func isPropagation(policy metav1.DeletionPropagation) bool {
	return policy == metav1.DeletePropagationOrphan || policy == metav1.DeletePropagationBackground ||
		policy == metav1.DeletePropagationForeground
}
