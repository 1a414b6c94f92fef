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

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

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

// takeOver moves the fields of earlier writers to the entry of w's applies, and returns
// the result. Until then both would hold them, and no apply could remove one.
func (s *Set) takeOver(ctx context.Context, w write.Writer, d *desired, child *store.Item) (*store.Item, error) {
	wanted := func(holder kube.Holder) bool { return s.takes(holder, d, w.Manager) }
	if !slices.ContainsFunc(child.Holders(), wanted) {
		return child, nil
	}
	res := s.Cache.Resource()
	version := res.GroupVersion().String()
	live, err := s.readVersion(ctx, child)
	if err != nil {
		return nil, err
	}
	outdated := func(entry metav1.ManagedFieldsEntry) bool {
		return appliedBy(entry, w.Manager) && entry.APIVersion != version
	}
	if slices.ContainsFunc(live.meta.ManagedFields, outdated) {
		// An entry's paths are all of one API version. An apply brings ours to the present one.
		child, err = s.send(ctx, w, d, child.Identity)
		if err != nil {
			return nil, err
		}
		child.SetVerified("") // the takeover is still to come
		live, err = s.readVersion(ctx, child)
		if err != nil {
			return nil, err
		}
	}
	t := transfer{live: live, manifest: d.manifest(res), version: version, link: d.link}
	if err := t.plan(w.Manager, wanted); err != nil {
		return nil, err
	}
	s.warnOfLeftFields(ctx, d, child, t.leftWith, pathNames(outermost(t.left)))
	if len(t.from) == 0 {
		return child, nil
	}
	body := jsontree.Object{"metadata": jsontree.Object{"managedFields": t.entries}}
	reply, err := w.Patch(ctx, child.Identity, "", body)
	if err != nil {
		return nil, fmt.Errorf("taking over the fields of %q: %w", t.from, err)
	}
	klog.FromContext(ctx).Info("Took over the fields of a child. Those that are not applied go, or return to their defaults",
		"kind", res.Kind, "child", kube.Name(d.key), "managers", t.from, "removed", pathNames(t.removed))
	return reply.Item, nil
}

// readVersion reads a child, which is a conflict if it has changed.
func (s *Set) readVersion(ctx context.Context, child *store.Item) (snapshot, error) {
	live, err := s.read(ctx, child.Key)
	if err == nil && live.meta.ResourceVersion != child.Version {
		err = apierrors.NewConflict(s.Cache.Resource().GroupResource(), child.Key.Name, errors.New("the object has been modified"))
	}
	return live, err
}
