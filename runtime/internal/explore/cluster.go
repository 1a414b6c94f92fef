package explore

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// A run does the garbage collector's work itself, because nothing tells when the real one is done.

// clusterFinalizers are those that a cluster's own controllers remove.
var clusterFinalizers = []string{
	metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents,
	"kubernetes.io/pvc-protection", "kubernetes.io/pv-protection", "kubernetes.io/vac-protection",
}

// collect does what a cluster would do next about deletions, and reports whether there was anything.
func (r *Run) collect() (collected bool, err error) {
	// A controller that cannot hear of an owner's deletion would make the children anew, for as long as the hold lasts.
	var waits bool
	r.locked(func() { waits = r.held != nil && r.reconciled[r.held.resource] })
	if waits {
		return false, nil
	}
	for {
		next := r.nextCollection()
		if next == nil {
			return collected, nil
		}
		if !collected {
			r.locked(func() { r.pause(true) })
		}
		var before, after int
		r.locked(func() { before = r.progress })
		if err := next(); err != nil {
			return collected, err
		}
		r.locked(func() { after = r.progress })
		if before == after {
			return collected, nil // the ledger has missed a write, or the field is ignored
		}
		collected = true
	}
}

func (r *Run) nextCollection() func() error {
	live := r.liveRecords()
	// owners has nil for an owner that is gone. One that the run has not seen counts as present.
	owners := map[types.UID]*unstructured.Unstructured{}
	namespaceOf := map[types.UID]string{}
	r.locked(func() {
		for _, rec := range r.records {
			for _, uid := range rec.uids {
				owners[uid], namespaceOf[uid] = nil, rec.namespace
			}
		}
	})
	for _, rec := range live {
		owners[rec.live.GetUID()] = rec.live
	}
	deleting := func(owner *unstructured.Unstructured, finalizer string) bool {
		return owner != nil && owner.GetDeletionTimestamp() != nil && slices.Contains(owner.GetFinalizers(), finalizer)
	}
	orphans := func(ref metav1.OwnerReference) bool {
		return deleting(owners[ref.UID], metav1.FinalizerOrphanDependents)
	}
	holds := func(ref metav1.OwnerReference, dependent record) bool {
		if namespace := namespaceOf[ref.UID]; namespace != "" && namespace != dependent.namespace {
			// With such an owner, a cluster never collects a cluster-scoped object, and collects any other at once.
			return dependent.namespace == ""
		}
		owner, known := owners[ref.UID]
		return !known || owner != nil && !deleting(owner, metav1.FinalizerDeleteDependents)
	}

	blocked := map[types.UID]bool{}
	for _, rec := range live {
		refs := rec.live.GetOwnerReferences()
		rest := slices.DeleteFunc(slices.Clone(refs), func(ref metav1.OwnerReference) bool { return orphans(ref) || !holds(ref, rec) })
		switch {
		case len(rest) == len(refs):
		case len(rest) > 0 || slices.ContainsFunc(refs, orphans):
			return func() error {
				return r.edit(theCluster, rec, func(u *unstructured.Unstructured) { u.SetOwnerReferences(rest) })
			}
		case rec.live.GetDeletionTimestamp() == nil:
			return func() error { return r.delete(theCluster, rec) }
		default:
			for _, ref := range refs {
				blocked[ref.UID] = blocked[ref.UID] || ptr.Deref(ref.BlockOwnerDeletion, false)
			}
		}
	}
	for _, rec := range live {
		all := rec.live.GetFinalizers()
		rest := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(clusterFinalizers, name) })
		switch {
		case rec.live.GetDeletionTimestamp() == nil || blocked[rec.live.GetUID()]:
		case len(rest) < len(all):
			return func() error {
				return r.edit(theCluster, rec, func(u *unstructured.Unstructured) { u.SetFinalizers(rest) })
			}
		case ptr.Deref(rec.live.GetDeletionGracePeriodSeconds(), 0) > 0:
			return func() error { return r.delete(theCluster, rec) } // a kubelet's part
		case rec.id.kind == namespaces:
			if next := r.nextInNamespace(rec, live); next != nil {
				return next
			}
		}
	}
	return nil
}

var namespaces = schema.GroupResource{Resource: "namespaces"}

// nextInNamespace empties a namespace that is being deleted, and then lets it go.
func (r *Run) nextInNamespace(namespace record, live []record) func() error {
	empty := true
	for _, rec := range live {
		if rec.namespace != namespace.name {
			continue
		}
		if rec.live.GetDeletionTimestamp() == nil {
			return func() error { return r.delete(theCluster, rec) }
		}
		empty = false
	}
	if held, _, _ := unstructured.NestedSlice(namespace.live.Object, "spec", "finalizers"); !empty || len(held) == 0 {
		return nil
	}
	release := func(u *unstructured.Unstructured) { unstructured.RemoveNestedField(u.Object, "spec", "finalizers") }
	return func() error { return r.edit(theCluster, namespace, release, "finalize") }
}

func (r *Run) delete(by actor, rec record) error {
	ctx, cancel := r.as(by)
	defer cancel()
	err := r.host.Client.Resource(rec.resource).Namespace(rec.namespace).Delete(ctx, rec.name, metav1.DeleteOptions{
		GracePeriodSeconds: ptr.To[int64](0), PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting %s: %w", rec.id, err)
	}
	return nil
}

// edit needs the controller paused, so that the record is current.
func (r *Run) edit(by actor, rec record, change func(*unstructured.Unstructured), subresources ...string) error {
	ctx, cancel := r.as(by)
	defer cancel()
	edited := rec.live.DeepCopy()
	change(edited)
	options := metav1.UpdateOptions{FieldManager: string(by)}
	if _, err := r.host.Client.Resource(rec.resource).Namespace(rec.namespace).Update(ctx, edited, options, subresources...); err != nil {
		return fmt.Errorf("updating %s: %w", rec.id, err)
	}
	return nil
}

// replayStatuses does again what the test did in a cluster's place, such as RollOut, for children that
// a disturbance has made anew or changed. Each gets the status that it had in a clean run.
func (r *Run) replayStatuses(b *baseline) error {
	want := b.reference.checkpoints[r.step].state
	done := map[id]bool{}
	for again := true; again; {
		again = false
		var got state
		r.locked(func() { got = r.snapshot() })
		paired, _ := b.pair(want, got)
		for _, i := range want.existing() {
			if !want[i].statusByTest || done[i] || paired[i] == nil {
				continue
			}
			done[i], again = true, true
			copyStatus := func(u *unstructured.Unstructured) {
				status := replaceText(want[i].live.Object["status"], strings.NewReplacer(b.reference.namespace, r.namespace))
				shiftGenerations(status, u.GetGeneration()-want[i].live.GetGeneration())
				u.Object["status"] = status
			}
			// The server refuses to change some, such as that of a finished Job, which is then as it should be.
			if err := r.edit(theCluster, paired[i].record, copyStatus, "status"); err != nil && !apierrors.IsInvalid(err) {
				return err
			}
			if err := r.Settle(); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

// replaceText returns a copy of a JSON value, with replacements in its strings and keys.
func replaceText(value any, replacer *strings.Replacer) any {
	switch value := value.(type) {
	case string:
		return replacer.Replace(value)
	case map[string]any:
		members := map[string]any{}
		for key, member := range value {
			members[replacer.Replace(key)] = replaceText(member, replacer)
		}
		return members
	case []any:
		items := make([]any, len(value))
		for n, item := range value {
			items[n] = replaceText(item, replacer)
		}
		return items
	default:
		return value
	}
}

func shiftGenerations(value any, by int64) {
	switch value := value.(type) {
	case map[string]any:
		if generation, ok := value["observedGeneration"].(int64); ok {
			value["observedGeneration"] = max(0, generation+by)
		}
		shiftGenerations(value["conditions"], by)
	case []any:
		for _, item := range value {
			shiftGenerations(item, by)
		}
	}
}
