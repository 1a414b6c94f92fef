package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/features"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

const (
	// maxPause bounds the time from the fix of a permission or CRD to recovery (G14).
	maxPause = 2 * time.Second
	// streamPatience is how long a streamed snapshot may be silent. Some
	// aggregated servers accept the request and never mark the end.
	streamPatience = 30 * time.Second
)

// watcher is the loop that lists and watches.
type watcher struct {
	Config
	store  *store.Store
	health *Health

	// listed is false while the store needs a snapshot.
	listed bool
	// progressed is set by an event, which shows that the watch works.
	progressed bool
}

func (w *watcher) run(ctx context.Context) {
	var pause time.Duration
	for {
		start := time.Now()
		w.progressed = false
		err := w.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		w.report(err)
		if w.progressed || err == nil && time.Since(start) > time.Second {
			pause = 0
		}
		if !await.Receive(ctx, time.After(wait.Jitter(pause, 0.25))) {
			return
		}
		pause = min(2*pause+25*time.Millisecond, maxPause)
	}
}

// report records why an attempt ended.
func (w *watcher) report(err error) {
	switch {
	case err == nil:
	case apierrors.IsNotFound(err) && w.Optional:
		w.health.uninstalled()
		w.store.Detach()
		w.health.markSynced()
	default:
		w.health.failed(err)
	}
}

// attempt takes a snapshot if one is needed, and watches until the stream ends.
func (w *watcher) attempt(ctx context.Context) error {
	stream, err := w.open(ctx)
	if err != nil {
		w.listed = w.listed && !apierrors.IsNotFound(err) && !expired(err)
		if expired(err) {
			return nil
		}
		return err
	}
	defer stream.Close()
	w.health.connected()

	for {
		kind, raw, err := stream.Next()
		var status apierrors.APIStatus
		switch {
		case errors.As(err, &status):
			w.listed = apierrors.IsTooManyRequests(err)
			if expired(err) {
				return nil
			}
			return err
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		switch kind {
		case watch.Added, watch.Modified:
			item := w.store.Decode(raw)
			w.store.Apply(store.Change{Key: item.Key, Item: item, Position: item.Version})
		case watch.Deleted:
			id := raw.Identity()
			w.store.Apply(store.Change{Key: id.Key, Position: id.Version})
		case watch.Bookmark:
			w.store.Bookmark(raw.Identity().Version)
		default:
			w.listed = false
			return fmt.Errorf("the watch sent an event of type %q", kind)
		}
		w.progressed = true
	}
}

func expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// open returns a watch that starts where the store's state ends.
func (w *watcher) open(ctx context.Context) (*kube.Stream, error) {
	if w.listed {
		stream, err := w.watch(ctx, w.store.Table.Position())
		if err != nil || w.health.IsSynced() {
			return stream, err
		}
		// The watch was refused until now, and the list has grown old meanwhile.
		stream.Close()
		w.listed = false
	}

	var streamErr error
	if features.FeatureGates().Enabled(features.WatchListClient) {
		var stream *kube.Stream
		stream, streamErr = w.stream(ctx)
		if streamErr == nil || apierrors.IsNotFound(streamErr) {
			w.listed = streamErr == nil
			return stream, streamErr
		}
	}
	if err := w.list(ctx); err != nil {
		if apierrors.IsForbidden(err) && apierrors.IsForbidden(streamErr) {
			err = fmt.Errorf("%w; %w", err, streamErr)
		}
		return nil, err
	}
	w.listed = true
	return w.watch(ctx, w.store.Table.Position())
}

func (w *watcher) watch(ctx context.Context, version string) (*kube.Stream, error) {
	return w.Client.Watch(ctx, w.store.Form.Wire(), w.store.Scope.Scope, version)
}

// stream takes a snapshot from a watch, and returns that watch.
func (w *watcher) stream(ctx context.Context) (*kube.Stream, error) {
	req := w.store.Begin()
	var items []*store.Item
	stream, err := w.watch(ctx, "")
	if err != nil {
		return nil, err
	}
	patience := time.AfterFunc(streamPatience, stream.Interrupt)
	defer patience.Stop()
	for {
		kind, raw, err := stream.Next()
		switch {
		case err != nil:
			stream.Close()
			return nil, err
		case kind == watch.Added:
			items = append(items, w.store.Decode(raw))
			patience.Reset(streamPatience)
		case kind != watch.Bookmark:
			stream.Close()
			return nil, fmt.Errorf("a streamed list holds an event of type %q", kind)
		case raw.EndsInitialEvents():
			patience.Stop()
			w.store.Replace(req, items, raw.Identity().Version)
			return stream, nil
		}
	}
}

// list takes a snapshot page by page, and keeps only the store's form of each.
func (w *watcher) list(ctx context.Context) error {
	req := w.store.Begin()
	var items []*store.Item
	version, err := w.Client.List(ctx, w.store.Form.Wire(), w.store.Scope.Scope, w.PageSize, func(raw kube.Raw) {
		items = append(items, w.store.Decode(raw))
	})
	if err == nil {
		w.store.Replace(req, items, version)
	}
	return err
}
