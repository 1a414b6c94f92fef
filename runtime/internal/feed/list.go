package feed

import (
	"context"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// list reads a consistent snapshot page by page, and keeps only what convert makes of
// each object. Pages expire when the server compacts its history. Starting over could
// take as long again, so then it asks for everything at once.
func list[T any](ctx context.Context, f *Feed, scope kube.Scope, convert func(kube.Raw) T) ([]T, string, error) {
	var kept []T
	keep := func(raw kube.Raw) { kept = append(kept, convert(raw)) }
	version, err := f.Client.List(ctx, f.store.Form.Wire(), scope, f.PageSize, keep)
	if expired(err) {
		f.store.Logger().Info("A list expired between its pages, and is read in one piece: raise the page size",
			"pageSize", f.PageSize)
		kept = nil
		version, err = f.Client.List(ctx, f.store.Form.Wire(), scope, 0, keep)
	}
	if err != nil {
		return nil, "", err
	}
	return kept, version, nil
}

// snapshot replaces the store's state with a list.
func (f *Feed) snapshot(ctx context.Context) error {
	req := f.store.Begin()
	items, version, err := list(ctx, f, f.store.Scope.Scope, f.store.DecodeListed)
	if err == nil {
		f.replace(req, items, version)
	}
	return err
}

func (f *Feed) replace(req store.Request, items []*store.Item, version string) {
	before := f.store.Table.Position()
	found := f.store.Replace(req, items, version)
	if found.Restored {
		f.store.Logger().Error(nil, "The server's versions went backward or were reused, as after a restore of etcd: the cache is replaced",
			"from", before, "to", version)
	}
	if found.Revised > 0 {
		f.store.Logger().Info("Unchanged objects read differently, as after a change of their CRD: the cache is replaced",
			"objects", found.Revised)
	}
	select {
	case <-f.parted: // this is the snapshot that was asked for
	default:
	}
}
