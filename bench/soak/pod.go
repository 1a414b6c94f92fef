package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/bench/internal/replica"
	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

// A pod keeps one replica running behind a proxy of its own, as a kubelet would.
type pod struct {
	world      *world
	name       string
	proxy      *faultproxy.Proxy
	kubeconfig string
	log        *os.File
	process    atomic.Pointer[process]
}

type process struct {
	*replica.Replica
	// sent is the signal that the soak sent, if it sent one.
	sent atomic.Int32
}

func (w *world) newPod(name string, user *rest.Config) (p *pod, err error) {
	p = &pod{world: w, name: name, kubeconfig: filepath.Join(w.dir, name+".kubeconfig")}
	p.log, err = os.Create(filepath.Join(w.dir, name+".log"))
	if err != nil {
		return nil, err
	}
	p.proxy, err = faultproxy.New(user)
	if err != nil {
		return nil, err
	}
	return p, p.proxy.WriteKubeconfig(p.kubeconfig)
}

// supervise restarts the replica until ctx ends, or until it exits with no good reason.
func (p *pod) supervise(ctx context.Context) error {
	w := p.world
	for {
		w.mu.Lock()
		lease := w.lease
		w.mu.Unlock()
		// A resync would cover up a lost event.
		args := []string{
			"--store=" + string(w.store),
			"--break=" + w.mistake,
			"--resync=0",
			"--workers=8",
			"--page-size=20",
			"--shutdown-grace=10s",
			"--log-level=debug",
			fmt.Sprint("--leader-elect=", w.mistake != "lease"),
			"--leader-election-lease-duration=" + lease.String(),
		}
		r, err := replica.Start(ctx, replica.Command{Binary: w.binary(), Kubeconfig: p.kubeconfig, Log: p.log, Args: args})
		if err != nil {
			return err
		}
		current := &process{Replica: r}
		p.process.Store(current)
		state := r.Wait()
		if current.leads() {
			w.count(countTerms)
		}
		if ctx.Err() != nil {
			return nil
		}
		fmt.Fprintf(p.log, "ended with %v\n", state)
		_, lost := r.Said("The manager failed", leader.ErrLost.Error())
		_, portTaken := r.Said("address already in use")
		switch sent := syscall.Signal(current.sent.Load()); {
		case sent == syscall.SIGKILL, sent == syscall.SIGTERM && state.Success(), portTaken:
		case lost && lease == shortLease:
			w.count(countLostLease)
		default:
			return fmt.Errorf("replica %s ended with %v\n%s", p.name, state, r.Tail())
		}
	}
}

func (p *process) leads() bool {
	_, started := p.Said("Controller started")
	return started
}

// ready returns the running process if its caches have synced, or else nil.
func (p *pod) ready() *process {
	if current := p.process.Load(); current != nil && current.Running() {
		if _, synced := current.Said("msg=Ready"); synced {
			return current
		}
	}
	return nil
}

// watching returns an error unless every cache has a watch open.
func (p *pod) watching() error {
	for _, resource := range []string{"orders", "configmaps", "secrets"} {
		if p.proxy.Watches(faultproxy.Match{Resource: resource}) == 0 {
			return fmt.Errorf("replica %s does not watch %s", p.name, resource)
		}
	}
	return nil
}

// signal ends a process, and reports false if it had ended by itself.
func (p *process) signal(s syscall.Signal) bool {
	if !p.Running() {
		return false
	}
	p.sent.Store(int32(s))
	p.Stop(s)
	return true
}

// replace shuts the replica down gracefully, and waits for its successor.
func (p *pod) replace(ctx context.Context) error {
	until(ctx, func() bool {
		current := p.ready()
		return current != nil && current.signal(syscall.SIGTERM)
	})
	until(ctx, func() bool { return p.ready() != nil })
	return context.Cause(ctx)
}

// pick waits until a replica is at work, and returns it or else the other one. They are nil if ctx ends first.
func (w *world) pick(ctx context.Context, leading bool) (picked *pod, running *process) {
	until(ctx, func() bool {
		for i, p := range w.pods {
			if current := p.ready(); current != nil && current.leads() {
				if !leading {
					p = w.pods[1-i]
				}
				running = p.ready()
				if running != nil {
					picked = p
					return true
				}
			}
		}
		return false
	})
	return picked, running
}
