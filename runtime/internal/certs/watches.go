package certs

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// rewatchPeriod is the pause after a watch has ended. A new watch begins with the object, so no change is missed.
const rewatchPeriod = 2 * time.Second

// watches tell when one of some objects has changed. Its methods are for one goroutine.
type watches struct {
	// seen holds a value if there was a change since it was last read.
	seen chan struct{}

	ctx      context.Context
	cancel   func()
	client   *kube.Client
	followed map[string]bool
	running  compat.WaitGroup
}

func newWatches(ctx context.Context, client *kube.Client) *watches {
	w := &watches{seen: make(chan struct{}, 1), client: client, followed: map[string]bool{}}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w
}

// follow starts to watch an object, unless it does so already.
func (w *watches) follow(resource kube.Resource, key kube.Key) {
	name := resource.Resource + " " + kube.Name(key)
	if w.followed[name] {
		return
	}
	w.followed[name] = true
	w.running.Go(func() {
		wait.JitterUntilWithContext(w.ctx, func(ctx context.Context) {
			err := w.relay(ctx, resource, key)
			klog.FromContext(ctx).V(1).Info("A watch has ended", "object", name, "err", err)
		}, rewatchPeriod, 1, true)
	})
}

func (w *watches) relay(ctx context.Context, resource kube.Resource, key kube.Key) error {
	stream, err := w.client.WatchOne(ctx, resource, key)
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		select {
		case w.seen <- struct{}{}:
		default:
		}
		if _, _, err := stream.Next(); err != nil {
			return err
		}
	}
}

func (w *watches) stop() {
	w.cancel()
	w.running.Wait()
}
