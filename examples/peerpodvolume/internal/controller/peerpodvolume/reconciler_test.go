package peerpodvolume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/peerpodvolume/api/confidentialcontainers/v1alpha1"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

// flakyHooks fails each distinct call the first time.
type flakyHooks struct {
	mu    sync.Mutex
	calls []string
}

func (h *flakyHooks) call(hook string, volume *v1alpha1.PeerpodVolume) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	call := hook + " " + volume.Name
	if volume.Status.State != nil {
		call += " " + *volume.Status.State
	}
	repeated := slices.Contains(h.calls, call)
	if h.calls = append(h.calls, call); !repeated {
		return errors.New("not yet")
	}
	return nil
}

func (h *flakyHooks) Sync(_ context.Context, volume *v1alpha1.PeerpodVolume) error {
	err := h.call("sync", volume)
	if err == nil {
		volume.Status.State = new("attached")
	}
	return err
}

func (h *flakyHooks) Delete(_ context.Context, volume *v1alpha1.PeerpodVolume) error {
	return h.call("delete", volume)
}

func (h *flakyHooks) waitFor(env *ctrltest.Env, want ...string) {
	env.WaitForIdle()
	env.Eventually(func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !slices.Equal(h.calls, want) {
			return fmt.Errorf("the calls are %q, want %q", h.calls, want)
		}
		return nil
	})
}

func create(env *ctrltest.Env, namespace, name string, id *string) *v1alpha1.PeerpodVolume {
	volume := &v1alpha1.PeerpodVolume{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	volume.Spec.VolumeID = id
	env.Create(volume)
	return volume
}

func TestEachHookFailsOnceAndIsRetried(t *testing.T) {
	t.Parallel()
	hooks := &flakyHooks{}
	env := ctrltest.Start(t, Setup, &Reconciler{Hooks: hooks})
	volume := create(env, env.Namespace, "data", new("vol-1"))
	env.WaitFor(volume, func() bool { return volume.Status.State != nil })
	hooks.waitFor(env, "sync data", "sync data")

	env.Delete(volume)
	hooks.waitFor(env, "sync data", "sync data", "delete data attached", "delete data attached")
}

func TestOtherNamespacesAndVolumesWithNoIDAreIgnored(t *testing.T) {
	t.Parallel()
	hooks := &flakyHooks{}
	env := ctrltest.Start(t, Setup, &Reconciler{Hooks: hooks})
	ignored := []*v1alpha1.PeerpodVolume{
		create(env, env.NewNamespace(), "elsewhere", new("vol-1")),
		create(env, env.Namespace, "absent", nil),
		create(env, env.Namespace, "empty", new("")),
	}
	late := create(env, env.Namespace, "late", nil)
	hooks.waitFor(env)
	for _, volume := range ignored {
		env.Delete(volume)
	}
	env.Update(late, func() { late.Spec.VolumeID = new("vol-2") })
	hooks.waitFor(env, "sync late", "sync late")
}
