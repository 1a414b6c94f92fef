package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/features"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// streamPatience is how long a streamed snapshot may be silent. Some
// aggregated servers accept the request and never mark the end.
const streamPatience = 30 * time.Second

var (
	errMissing = errors.New("the optional resource is still missing")
	errNoWatch = errors.New("the resource cannot be watched")
)

// open returns a watch that starts where the store's state ends.
func (w *watcher) open(ctx context.Context) (*kube.Stream, error) {
	if w.Health.missing.Load() {
		missing, err := w.stillMissing(ctx)
		if err != nil {
			return nil, err
		}
		if missing {
			return nil, errMissing
		}
		w.sighted.Store(true)
	}
	if w.listed {
		stream, err := w.watch(ctx)
		if err != nil || w.Health.Available() {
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
		if streamErr == nil || !listMayWork(streamErr) {
			w.listed = streamErr == nil
			return stream, streamErr
		}
	}
	if err := w.snapshot(ctx); err != nil {
		if apierrors.IsForbidden(err) && apierrors.IsForbidden(streamErr) {
			err = fmt.Errorf("%w; %w", err, streamErr)
		}
		return nil, err
	}
	w.listed = true
	return w.watch(ctx)
}

// listMayWork reports whether a stream's error may mean that the server does not stream.
// A list is dearer, so it is no answer to a server that asks for less load.
func listMayWork(err error) bool {
	return !apierrors.IsNotFound(err) && !apierrors.IsTooManyRequests(err) && !utilnet.IsConnectionRefused(err)
}

func (w *watcher) watch(ctx context.Context) (*kube.Stream, error) {
	stream, err := w.Client.Watch(ctx, w.store.Form.Wire(), w.store.Scope.Scope, w.store.Table.Position())
	if apierrors.IsMethodNotSupported(err) {
		w.listed = false
		return nil, errNoWatch
	}
	return stream, err
}

// stream takes a snapshot from a watch, and returns that watch.
func (w *watcher) stream(ctx context.Context) (*kube.Stream, error) {
	req := w.store.Begin()
	var items []*store.Item
	stream, err := w.Client.StreamList(ctx, w.store.Form.Wire(), w.store.Scope.Scope)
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
			items = append(items, w.store.DecodeListed(raw))
			patience.Reset(streamPatience)
		case kind != watch.Bookmark:
			stream.Close()
			return nil, fmt.Errorf("a streamed list holds an event of type %q", kind)
		case raw.EndsInitialEvents():
			patience.Stop()
			w.replace(req, items, raw.Identity().Version)
			return stream, nil
		}
	}
}
