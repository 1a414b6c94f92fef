package children

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// warnedKept is how many children are remembered as warned of.
const warnedKept = 1 << 16

// madeBy reports whether holder is the Create or Update that linked a child to its owner.
func (s *Set) madeBy(holder kube.Holder, d *desired) bool {
	return !s.ByLabel && slices.Contains(holder.Owners, types.UID(d.link))
}

// pooled reports whether a manager is one of the server's names for fields whose writers
// it no longer knows. Those may be anybody's, so they are taken only by name.
func pooled(manager string) bool {
	return manager == "before-first-apply" || manager == "ancient-changes"
}

// takes reports whether the fields of holder are to become those of manager.
func (s *Set) takes(holder kube.Holder, d *desired, manager string) bool {
	if holder.Manager == manager && holder.Operation == metav1.ManagedFieldsOperationApply {
		return false
	}
	return slices.Contains(s.TakeOverFrom, holder.Manager) || s.TakeOver && s.madeBy(holder, d) && !pooled(holder.Manager)
}

// warn tells, once for each child, that an earlier writer keeps Apply from removing fields.
func (s *Set) warn(ctx context.Context, d *desired, child *store.Item, manager string) {
	for _, holder := range child.Holders() {
		if !s.madeBy(holder, d) || s.takes(holder, d, manager) {
			continue
		}
		if _, done := s.warned.Get(child.UID); done {
			return
		}
		s.warned.Add(child.UID, nil)
		argument := "takeOver=true"
		if pooled(holder.Manager) {
			argument = "takeOverFrom=" + holder.Manager
		}
		kind, name := s.Cache.Resource().Kind, kube.Name(d.key)
		remedy := "add " + argument + " to +ctrlgen:owns, and the next Apply removes those that it does not list"
		klog.FromContext(ctx).Info("Warning: Apply cannot remove the fields that an earlier writer set on a child",
			"kind", kind, "child", name, "manager", holder.Manager, "remedy", remedy)
		s.Warn(d.owner, "FieldsNotTakenOver",
			fmt.Sprintf("Apply cannot remove the fields that %q set on %s %s: %s", holder.Manager, kind, name, remedy))
	}
}

// takeOver moves the fields of earlier writers to the entry of w's applies, and returns
// the result. Until then both would hold them, and no apply could remove one.
func (s *Set) takeOver(ctx context.Context, w write.Writer, d *desired, child *store.Item) (*store.Item, error) {
	wanted := func(holder kube.Holder) bool { return s.takes(holder, d, w.Manager) }
	if child.Verified(d.digest) || !slices.ContainsFunc(child.Holders(), wanted) {
		return child, nil
	}
	res := s.Cache.Resource()
	live, err := w.GetJSON(ctx, d.key)
	if err != nil {
		return nil, err
	}
	if live.Value.GetResourceVersion() != child.Version {
		return nil, apierrors.NewConflict(res.GroupResource(), d.key.Name, errors.New("the object has been modified"))
	}
	ours := metav1.ManagedFieldsEntry{
		Manager:    w.Manager,
		Operation:  metav1.ManagedFieldsOperationApply,
		APIVersion: res.GroupVersion().String(),
		Time:       ptr.To(metav1.Now()),
	}
	moved, err := move(live.ManagedFields(), ours, wanted)
	if err != nil || len(moved.from) == 0 {
		return child, err
	}
	body := jsontree.Object{"metadata": jsontree.Object{"managedFields": moved.entries}}
	reply, err := w.Patch(ctx, child.Identity, "", body)
	if err != nil {
		return nil, fmt.Errorf("taking over the fields of %q: %w", moved.from, err)
	}
	var removed []string
	for _, path := range unlisted(moved.taken, d.manifest(res), moved.left) {
		removed = append(removed, path.String())
	}
	klog.FromContext(ctx).Info("Took over the fields of a child. Those that are not applied go, or return to their defaults",
		"kind", res.Kind, "child", kube.Name(d.key), "managers", moved.from, "removed", removed)
	return reply.Item, nil
}

// transfer is managedFields after a takeover.
type transfer struct {
	entries []metav1.ManagedFieldsEntry
	// from names the managers that gave up taken. left is what others still hold.
	from        []string
	taken, left *fieldpath.Set
}

// move gives ours the fields of the wanted entries. A status stays with its writer, also
// in a kind that has no subresource for it.
func move(entries []metav1.ManagedFieldsEntry, ours metav1.ManagedFieldsEntry, wanted func(kube.Holder) bool) (transfer, error) {
	t := transfer{taken: fieldpath.NewSet(), left: fieldpath.NewSet()}
	applied, status := fieldpath.NewSet(), fieldpath.NewSet(fieldpath.MakePathOrDie("status"))
	for _, entry := range entries {
		fields, err := fieldsOf(entry)
		if err != nil {
			return t, err
		}
		if entry.Subresource == "" && entry.Manager == ours.Manager && entry.Operation == ours.Operation {
			applied, ours = fields, entry
			continue
		}
		taken := fields.RecursiveDifference(status)
		if entry.Subresource == "" && wanted(kube.HolderOf(entry)) && !taken.Empty() {
			t.from, t.taken = append(t.from, entry.Manager), t.taken.Union(taken)
			fields = fields.Difference(taken)
		}
		if fields.Empty() {
			continue
		}
		entry, err = withFields(entry, fields)
		if err != nil {
			return t, err
		}
		t.entries, t.left = append(t.entries, entry), t.left.Union(fields)
	}
	ours, err := withFields(ours, applied.Union(t.taken))
	t.entries = append(t.entries, ours)
	return t, err
}
