package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

const (
	// proven is how long a quiet watch must last to end the backoff.
	proven = 10 * time.Second
	// calm is how long a watch must last to end the backoff whatever else happens, as in client-go.
	calm = 2 * time.Minute
	// slowSnapshot is the time from which a snapshot shows that the server is strained.
	slowSnapshot = time.Second
	// firstAudit is the time from resuming a watch to its audit. It spares the
	// server that request if the watch fails at once.
	firstAudit = 100 * time.Millisecond
)

// watcher is the loop that lists and watches.
type watcher struct {
	*Feed
	pace pace
	// listed is false while the store needs a snapshot.
	listed bool
	// withdrawn is since when an optional resource has not been served, or zero.
	withdrawn time.Time
	// strained is until when a slow snapshot keeps the backoff from ending.
	strained time.Time
	// waited is set if the last attempt got no watch, and so was followed by a pause.
	waited bool
}

func (w *watcher) run(ctx context.Context) {
	for {
		pause := w.attempt(ctx)
		select {
		case <-ctx.Done():
			return
		case <-w.parted:
			w.listed = false
		case <-time.After(pause):
		}
	}
}

// attempt takes a snapshot if one is needed, and watches until the stream ends. It
// returns the pause before the next attempt.
func (w *watcher) attempt(ctx context.Context) time.Duration {
	resumed, asked := w.listed, time.Now()
	stream, err := w.open(ctx)
	defer func() { w.waited = stream == nil }()
	if err != nil {
		w.listed = w.listed && !apierrors.IsNotFound(err) && !expired(err)
		return w.failed(ctx, err, resumed)
	}
	w.withdrawn = time.Time{}
	w.Health.connected()

	start := time.Now()
	if took := start.Sub(asked); !resumed && took >= slowSnapshot {
		w.strained = start.Add(min(10*took, calm))
	}
	changes, err := w.follow(ctx, stream, resumed)
	lasted := time.Since(start)
	var status apierrors.APIStatus
	serverFailed := errors.As(err, &status)
	worked := !serverFailed && (changes > 0 || lasted >= proven)
	if worked && time.Now().After(w.strained) || lasted >= calm {
		w.pace = pace{}
	}
	if w.store.Table.Position() == "" {
		w.listed = false // a server without versions cannot resume
	}
	switch {
	case errors.Is(err, errParted):
		w.listed = false
		return 0
	case serverFailed:
		// An error that comes before any change may be about the next one, which only a snapshot gets past.
		w.listed = w.listed && !expired(err) && (changes > 0 || apierrors.IsTooManyRequests(err))
		return w.failed(ctx, err, resumed)
	case !errors.Is(err, io.EOF) && ctx.Err() == nil:
		w.Health.failed(err, w.Periods.Unready)
	}
	if w.listed && (changes > 0 || lasted > time.Second) {
		return 0
	}
	return w.pace.slow()
}

// failed records why an attempt ended, and returns the pause before the next.
func (w *watcher) failed(ctx context.Context, err error, resumed bool) time.Duration {
	switch {
	case ctx.Err() != nil:
		return 0
	case errors.Is(err, errNoWatch):
		w.store.Logger().V(1).Info("The kind cannot be watched, and will be listed again")
		w.Health.connected()
		return w.pace.slow()
	case expired(err) && resumed:
		w.store.Logger().V(1).Info("The watch has expired, and the cache lists again")
		if w.waited {
			return new(pace).slow() // two long pauses in a row would leave it blind for over a minute
		}
		return w.pace.slow()
	case errors.Is(err, errMissing):
		w.detach()
		return w.pace.quick()
	case w.Optional && w.NotServed(ctx, err):
		w.withdraw()
		return w.pace.quick()
	}
	w.withdrawn = time.Time{}
	w.Health.failed(err, w.Periods.Unready)
	// The sooner a restored server is reached, the less likely its versions are to have overtaken ours.
	if turnedAway(err) || resumed && brokeOff(err) {
		return w.pace.quick()
	}
	return w.pace.slow()
}

// withdraw empties the store of a resource that is not served, once that has lasted.
func (w *watcher) withdraw() {
	w.listed = false
	if w.withdrawn.IsZero() {
		w.withdrawn = time.Now()
	}
	if w.store.Table.Len() > 0 && time.Since(w.withdrawn) < w.Periods.Detach {
		w.Health.failed(errWithdrawn, w.Periods.Unready)
	} else {
		w.detach()
	}
}

// turnedAway reports whether a request was turned away before it cost the server anything.
func turnedAway(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || is404(err) || utilnet.IsConnectionRefused(err)
}

// brokeOff reports whether a request's connection ended with no reply, as behind a
// load balancer that has no server.
func brokeOff(err error) bool {
	failure, ok := compat.AsType[*url.Error](err)
	return ok && !failure.Timeout() && !errors.Is(err, context.Canceled)
}

func expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// follow applies the events of a stream and audits the store, until the stream ends or
// the store is found to have parted from the server.
func (w *watcher) follow(ctx context.Context, stream *kube.Stream, resumed bool) (changes int, err error) {
	defer stream.Close()
	ctx, cancel := context.WithCancel(ctx)
	var helpers compat.WaitGroup
	pause := w.Periods.Audit
	if resumed {
		pause = min(pause, firstAudit)
	}
	helpers.Go(func() { w.audit(ctx, pause) })
	parted := false
	helpers.Go(func() {
		parted = await.Receive(ctx, w.parted)
		stream.Interrupt()
	})

	changes, err = w.apply(stream)
	cancel()
	helpers.Wait()
	if parted {
		return changes, errParted
	}
	return changes, err
}

// apply takes in events until the stream fails or ends.
func (w *watcher) apply(stream *kube.Stream) (changes int, err error) {
	for {
		kind, raw, err := stream.Next()
		if err != nil {
			return changes, err
		}
		switch kind {
		case watch.Added, watch.Modified:
			item := w.store.Decode(raw)
			w.store.Apply(store.Change{Key: item.Key, Item: item, Position: item.Version})
			changes++
		case watch.Deleted:
			id := raw.Identity()
			w.store.Apply(store.Change{Key: id.Key, Position: id.Version})
			changes++
		case watch.Bookmark:
			w.store.Bookmark(raw.Identity().Version)
		default:
			w.listed = false
			return changes, fmt.Errorf("the watch sent an event of type %q", kind)
		}
	}
}
