package children

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// warnedKept is how many warnings are remembered as given.
const warnedKept = 1 << 16

// warning is given once for each child, and once more for what a takeover has left.
type warning struct {
	child types.UID
	left  bool
}

func (s *Set) warn(ctx context.Context, d *desired, which warning, managers []string, remedy string) {
	if _, given := s.warned.Get(which); given {
		return
	}
	s.warned.Add(which, nil)
	kind, name := s.Cache.Resource().Kind, kube.Name(d.key)
	klog.FromContext(ctx).Info("Warning: Apply cannot remove the fields that an earlier writer set on a child",
		"kind", kind, "child", name, "managers", managers, "remedy", remedy)
	quoted := make([]string, len(managers))
	for i, manager := range managers {
		quoted[i] = strconv.Quote(manager)
	}
	s.Warn(d.owner, "FieldsNotTakenOver",
		fmt.Sprintf("Apply cannot remove the fields that %s set on %s %s: %s", strings.Join(quoted, " and "), kind, name, remedy))
}

// warnOfLeftFields tells of the paths that a takeover leaves with managers.
func (s *Set) warnOfLeftFields(ctx context.Context, d *desired, child *store.Item, managers, paths []string) {
	if len(managers) == 0 {
		return
	}
	remedy := "edit the child to remove what is not wanted. These stay, since others hold a part of them " +
		"or they are of another API version: " + strings.Join(paths, ", ")
	s.warn(ctx, d, warning{child: child.UID, left: true}, managers, remedy)
}

// warnOfEarlierWriters tells of those who keep Apply from removing fields. It goes by
// the child after the apply, which takes from others whatever it changes: the fields
// of a hand edit, but also an owner reference that differs from ours.
func (s *Set) warnOfEarlierWriters(ctx context.Context, d *desired, before, after *store.Item, manager string) {
	var managers []string
	byReference := true
	for _, holder := range after.Holders() {
		if holder.Fields == nil || s.takes(holder, d, manager) {
			continue
		}
		made := slices.ContainsFunc(before.Holders(), func(earlier kube.Holder) bool {
			return earlier.Manager == holder.Manager && s.madeBy(earlier, d)
		})
		if hinders(holder, after.AppliedFields(manager), made) {
			managers = appendNew(managers, holder.Manager)
			byReference = byReference && s.madeBy(holder, d) && !pooled(holder.Manager)
		}
	}
	if len(managers) == 0 {
		return
	}
	argument := "takeOver=true"
	if !byReference {
		argument = "takeOverFrom=" + strings.Join(managers, ";")
	}
	s.warn(ctx, d, warning{child: after.UID}, managers,
		"add "+argument+" to +ctrlgen:owns, and the next Apply removes those that it does not list")
}

// hinders tells an Update entry that once did our job from a neighbour, who holds fields
// beside ours. It has made the child, or the spec or data that we fill, or holds a value
// that we apply too.
func hinders(holder kube.Holder, appliedJSON []byte, made bool) bool {
	if slices.Contains([]string{"kube-controller-manager", "kube-scheduler", "kubelet"}, holder.Manager) {
		return false // a desired state may repeat what these have filled in
	}
	fields, err := parseFields(holder.Fields)
	if err != nil {
		return false
	}
	applied, err := parseFields(appliedJSON)
	if err != nil {
		return false
	}
	signs := filter(withoutStatus(fields).Leaves(), func(path fieldpath.Path) bool {
		if isLink(path) || !below(applied, path).Empty() {
			return false
		}
		madeTop := fields.Has(path[:1]) && !below(applied, path[:1]).Empty()
		return made || madeTop || applied.Has(path) && !isKey(path)
	})
	return !signs.Empty()
}

// isLink reports whether path is among what one sets to hand a child to an owner.
func isLink(path fieldpath.Path) bool {
	names := outline(path)
	return hasPrefix(names, []string{"metadata", "ownerReferences"}) ||
		slices.Equal(names, []string{"metadata", "labels", labelController}) ||
		slices.Equal(names, []string{"metadata", "annotations", annotationOwner}) ||
		slices.Equal(names, []string{"metadata", "annotations", annotationAdoptableBy})
}

// isKey reports whether path is a field that names its item, which no repair changes.
func isKey(path fieldpath.Path) bool {
	if len(path) < 2 {
		return false
	}
	key, name := path[len(path)-2].Key, path[len(path)-1].FieldName
	return key != nil && name != nil && slices.ContainsFunc(*key, func(field value.Field) bool { return field.Name == *name })
}
