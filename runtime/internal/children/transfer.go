package children

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// transfer works out what a takeover does to managedFields.
type transfer struct {
	live     snapshot
	manifest jsontree.Object
	// version is the API version of both, and link the UID of the owner.
	version, link string

	// entries is managedFields afterwards.
	entries []metav1.ManagedFieldsEntry
	// from names the managers that give up fields, of which the next apply drops removed.
	from    []string
	removed []fieldpath.Path
	// left is what was asked for and cannot be taken safely, and leftWith names its managers.
	left     *fieldpath.Set
	leftWith []string
}

// share is an entry of managedFields.
type share struct {
	entry metav1.ManagedFieldsEntry
	// asked is the part of fields that the user wants taken, and offered the part
	// of that which is known to exist in our API version.
	fields, asked, offered *fieldpath.Set
}

// plan gives manager's applies the fields of the wanted entries, but for a status.
func (t *transfer) plan(manager string, wanted func(kube.Holder) bool) error {
	ours := share{fields: fieldpath.NewSet(), entry: metav1.ManagedFieldsEntry{
		Manager:    manager,
		Operation:  metav1.ManagedFieldsOperationApply,
		APIVersion: t.version,
		Time:       ptr.To(metav1.Now()),
	}}
	var shares []share
	offered, others := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range t.live.meta.ManagedFields {
		sh, err := t.shareOf(entry, entry.Subresource == "" && wanted(kube.HolderOf(entry)))
		if err != nil {
			return err
		}
		if appliedBy(entry, manager) {
			ours = sh
			continue
		}
		shares = append(shares, sh)
		offered = offered.Union(sh.offered)
		others = others.Union(sh.fields.Difference(sh.offered))
	}

	shared := t.shared(offered, others)
	taken, held := fieldpath.NewSet(), fieldpath.NewSet()
	t.left = fieldpath.NewSet()
	for _, sh := range shares {
		given := t.give(sh, shared)
		sh.fields = sh.fields.Difference(given)
		taken, held = taken.Union(given), held.Union(sh.fields)
		if err := t.keep(sh); err != nil {
			return err
		}
	}
	t.removed = unlisted(taken, t.manifest, held)
	ours.fields = ours.fields.Union(taken)
	return t.keep(ours)
}

func (t *transfer) shareOf(entry metav1.ManagedFieldsEntry, wanted bool) (share, error) {
	fields, err := fieldsOf(entry)
	sh := share{entry: entry, fields: fields, asked: fieldpath.NewSet(), offered: fieldpath.NewSet()}
	if err != nil || !wanted {
		return sh, err
	}
	sh.asked = withoutStatus(fields)
	sh.offered = filter(sh.asked, func(path fieldpath.Path) bool {
		// Only the server can convert a path, so one of another version must be here as it is.
		return entry.APIVersion == t.version || lists(t.live.tree, path)
	})
	return sh, nil
}

// shared returns the unlisted items and maps in which others hold something. The server
// would remove each with all that is in it, and a part of one need not be valid alone.
// One that others hold in full is safe, for it stays as it is.
func (t *transfer) shared(offered, others *fieldpath.Set) *fieldpath.Set {
	atRisk := offered.Difference(others)
	return filter(offered, func(path fieldpath.Path) bool {
		if lists(t.manifest, path) || below(others, path).Empty() {
			return false
		}
		return atRisk.Has(path) || !below(atRisk, path).Empty()
	})
}

// give returns the fields that an entry gives up, and notes those that are left with it.
func (t *transfer) give(sh share, shared *fieldpath.Set) *fieldpath.Set {
	given := sh.offered.RecursiveDifference(shared)
	if left := sh.asked.Difference(given); !left.Empty() {
		t.left, t.leftWith = t.left.Union(left), appendNew(t.leftWith, sh.entry.Manager)
		// The owner reference is what shows the entry to a later takeover.
		reference := fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", t.link))
		given = given.RecursiveDifference(fieldpath.NewSet(reference))
	}
	if !given.Empty() {
		t.from = appendNew(t.from, sh.entry.Manager)
	}
	return given
}

// keep adds an entry to the result, unless it has no fields.
func (t *transfer) keep(sh share) error {
	if sh.fields.Empty() {
		return nil
	}
	entry, err := withFields(sh.entry, sh.fields)
	t.entries = append(t.entries, entry)
	return err
}

func appendNew(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
