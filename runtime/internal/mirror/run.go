package mirror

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
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

const (
	// maxPause bounds the time from a mended permission or CRD to recovery.
	maxPause = 2 * time.Second
	// streamPatience is how long a streamed snapshot may be silent. Some
	// aggregated servers accept the request and never mark the end.
	streamPatience = 30 * time.Second
)

// follower is the state of the loop that lists and watches.
type follower struct {
	*Cache
	// listed is false while the cache needs a snapshot.
	listed bool
	// progressed is set by an event, which shows that the watch works.
	progressed bool
}

func (c *Cache) run(ctx context.Context) {
	c.setLogger(klog.FromContext(ctx))
	if c.informer != nil {
		c.follow(ctx)
		return
	}
	f := follower{Cache: c}
	for pause := time.Duration(0); ; pause = min(2*pause+25*time.Millisecond, maxPause) {
		start := time.Now()
		f.progressed = false
		err := f.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		c.report(err)
		if f.progressed || err == nil && time.Since(start) > time.Second {
			pause = 0
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 0.25)):
		}
	}
}

// attempt takes a snapshot if one is needed, and watches until the stream ends.
func (f *follower) attempt(ctx context.Context) error {
	stream, err := f.open(ctx)
	if err != nil {
		f.listed = f.listed && !apierrors.IsNotFound(err) && !expired(err)
		if expired(err) {
			return nil
		}
		return err
	}
	defer stream.Close()
	f.connected()

	for {
		kind, raw, err := stream.Next()
		var status apierrors.APIStatus
		switch {
		case errors.As(err, &status):
			f.listed = apierrors.IsTooManyRequests(err)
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
			item := f.itemOf(raw)
			f.apply(item.Key, item, item.Version)
		case watch.Deleted:
			id := raw.Identity()
			f.apply(id.Key, nil, id.Version)
		case watch.Bookmark:
			f.sweep(raw.Identity().Version)
		default:
			f.listed = false
			return fmt.Errorf("the watch sent an event of type %q", kind)
		}
		f.progressed = true
	}
}

func expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// open returns a watch that starts where the cache's state ends.
func (f *follower) open(ctx context.Context) (*kube.Stream, error) {
	if f.listed {
		stream, err := f.watch(ctx, f.Position())
		if err != nil || f.IsSynced() {
			return stream, err
		}
		// The watch was refused until now, and the list has grown old meanwhile.
		stream.Close()
		f.listed = false
	}

	var streamErr error
	if features.FeatureGates().Enabled(features.WatchListClient) {
		var stream *kube.Stream
		if stream, streamErr = f.stream(ctx); streamErr == nil || apierrors.IsNotFound(streamErr) {
			f.listed = streamErr == nil
			return stream, streamErr
		}
	}
	if err := f.list(ctx); err != nil {
		if apierrors.IsForbidden(err) && apierrors.IsForbidden(streamErr) {
			err = fmt.Errorf("%w; %w", err, streamErr)
		}
		return nil, err
	}
	f.listed = true
	return f.watch(ctx, f.Position())
}

func (c *Cache) watch(ctx context.Context, version string) (*kube.Stream, error) {
	return c.set.client.Watch(ctx, c.wire(), c.scope.Scope, version)
}

// stream takes a snapshot from a watch, and returns that watch.
func (c *Cache) stream(ctx context.Context) (*kube.Stream, error) {
	snap := c.beginSnapshot()
	stream, err := c.watch(ctx, "")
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
			snap.items = append(snap.items, c.itemOf(raw))
			patience.Reset(streamPatience)
		case kind != watch.Bookmark:
			stream.Close()
			return nil, fmt.Errorf("a streamed list holds an event of type %q", kind)
		case raw.EndsInitialEvents():
			patience.Stop()
			c.replace(snap, raw.Identity().Version, false)
			return stream, nil
		}
	}
}

// list takes a snapshot page by page, and keeps only the cache's form of each.
func (c *Cache) list(ctx context.Context) error {
	snap := c.beginSnapshot()
	version, err := c.set.client.List(ctx, c.wire(), c.scope.Scope, c.spec.PageSize, func(raw kube.Raw) {
		snap.items = append(snap.items, c.itemOf(raw))
	})
	if err == nil {
		c.replace(snap, version, false)
	}
	return err
}

func (c *Cache) fill(ctx context.Context) error {
	c.setLogger(klog.FromContext(ctx))
	if err := c.list(ctx); err != nil {
		c.report(err)
		return c.ready()
	}
	c.connected()
	return nil
}
