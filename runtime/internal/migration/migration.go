// Package migration rewrites the objects of a CRD in its storage version, so that the other versions can be removed.
package migration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Pace is that of a [Migrator].
type Pace struct {
	// Settle is how long the API servers get to take up a changed CRD, and how often that is looked for.
	Settle time.Duration
	// Retry is the pause after a failure.
	Retry time.Duration
	// Rate is the most objects that are rewritten in a second, and Batch how many between two notes of the progress.
	Rate  rate.Limit
	Batch int
}

// DefaultPace is what docs/versions.md states.
func DefaultPace() Pace {
	return Pace{Settle: 5 * time.Second, Retry: 30 * time.Second, Rate: 20, Batch: 100}
}

// Migrator looks after one CRD.
type Migrator struct {
	Client *kube.Client
	CRD    string
	Pace   Pace
	// Narrowed is set for a manager with chosen namespaces, which seldom may list the whole cluster.
	Narrowed bool

	// rewritten holds the objects that are done since the CRD last changed, so that a retry repeats only what failed.
	rewritten map[string]bool
}

// Run returns nil when ctx has ended. No failure ends it, for the controllers do not depend on it.
func (m *Migrator) Run(ctx context.Context) error {
	log := klog.FromContext(ctx).WithValues("crd", m.CRD)
	ctx = klog.NewContext(ctx, log)
	var seen, finished edition
	for pause := time.Duration(0); await.Receive(ctx, time.After(pause)); {
		pause = m.Pace.Settle
		now, err := m.edition(ctx)
		switch {
		case err != nil:
		case now != seen: // a server that still has the old storage version would undo the work
			seen, m.rewritten = now, map[string]bool{}
		case now != finished:
			if err = m.migrate(ctx, now); err == nil {
				finished = now
				log.Info("The migration is complete", "generation", now.Generation)
			}
		}
		if errors.Is(err, errChanged) {
			log.Info("The CRD has changed, so the migration starts again")
		} else if err != nil && ctx.Err() == nil {
			log.Error(err, "The migration has failed; retrying")
			pause = m.Pace.Retry
		}
	}
	return nil
}

func (m *Migrator) migrate(ctx context.Context, settled edition) error {
	crd, err := m.read(ctx, settled)
	if err != nil {
		return err
	}
	resource, isServed := crd.resource()
	if !isServed {
		return errors.New("no version is served")
	}
	objects := map[string]*metav1.PartialObjectMetadata{}
	_, err = m.Client.List(ctx, resource, kube.Scope{}, kube.DefaultPageSize, func(raw kube.Raw) {
		obj := raw.Metadata()
		if crd.hasOldObjects() || slices.ContainsFunc(obj.ManagedFields, crd.isStale) {
			objects[kube.Name(kube.KeyOf(obj))] = crd.slim(obj)
		}
	})
	if m.Narrowed && kube.Denied(err) && !crd.hasOldObjects() && !crd.hasUnservedVersion() {
		klog.FromContext(ctx).Info("The objects' managedFields are not checked, for this manager may not list all namespaces")
		return nil
	}
	if err != nil {
		return err
	}
	if err := m.rewriteAll(ctx, crd, resource, objects); err != nil || !crd.hasOldObjects() {
		return err
	}
	return m.trim(ctx, settled)
}

// rewriteAll goes on after a failure, and returns the first.
func (m *Migrator) rewriteAll(ctx context.Context, crd *definition, resource kube.Resource, objects map[string]*metav1.PartialObjectMetadata) error {
	done := crd.progress()
	done.Done, done.Total = 0, len(objects)
	limiter := rate.NewLimiter(m.Pace.Rate, 1)
	var failures []error
	unnoted := 0
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if name > done.After && !m.rewritten[name] {
			if err := limiter.Wait(ctx); err != nil {
				return err
			}
			if err := m.rewrite(ctx, crd, resource, objects[name]); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", name, err))
				continue
			}
			m.rewritten[name] = true
			unnoted++
		}
		done.Done++
		if len(failures) == 0 {
			done.After = max(done.After, name)
		}
		if unnoted == m.Pace.Batch {
			if err := m.note(ctx, done); err != nil {
				return err
			}
			unnoted = 0
		}
	}
	var err error
	if unnoted > 0 {
		err = m.note(ctx, done)
	}
	if len(failures) > 0 {
		err = fmt.Errorf("%d of %d objects were not rewritten, such as %w", len(failures), len(objects), failures[0])
	}
	return err
}

// rewrite sends a patch that changes nothing, upon which the server stores the object in the storage version. Since it
// names the resourceVersion, it cannot undo another's write, and such a write has stored the object anew by itself. If the
// server adds defaults, it makes us their owner, and a second patch gives that up.
func (m *Migrator) rewrite(ctx context.Context, crd *definition, resource kube.Resource, obj *metav1.PartialObjectMetadata) error {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		metadata := jsontree.Object{"resourceVersion": obj.ResourceVersion}
		isStale := slices.ContainsFunc(obj.ManagedFields, crd.isStale)
		if isStale {
			metadata["managedFields"] = crd.relabel(obj.ManagedFields)
		}
		patched, err := m.Client.Patch(ctx, resource, kube.KeyOf(obj), kube.Patch{Manager: fieldManager, Body: jsontree.Object{"metadata": metadata}})
		switch {
		case err == nil && slices.ContainsFunc(patched.ManagedFields(), isOurs) && attempt < attempts:
			obj.ResourceVersion, obj.ManagedFields = patched.Value.GetResourceVersion(), patched.ManagedFields()
			continue
		case apierrors.IsConflict(err) && !isStale:
			return nil
		case apierrors.IsConflict(err) && attempt < attempts:
			var text []byte
			if text, err = m.Client.GetRaw(ctx, resource, kube.KeyOf(obj)); err == nil {
				obj = kube.RawJSON(text).Metadata()
				continue
			}
		}
		if isGone(err, resource) {
			return nil
		}
		return err
	}
}

// isGone is false for an object that has outlived its namespace. A write of that gets NotFound too, and it stays stored as it was.
func isGone(err error, resource kube.Resource) bool {
	var failure apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &failure) {
		return false
	}
	details := failure.Status().Details
	return details != nil && details.Group == resource.Group
}
