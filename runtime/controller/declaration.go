package controller

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/children"
	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/status"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

const (
	// managerPrefix and the controller's name make the default field manager.
	// Clusters hold this name, so it can never change.
	managerPrefix          = "ctrlgen-"
	defaultDeletedAttempts = 15
)

// hook is Reconcile, Finalize or Deleted, without the type of its argument.
type hook func(context.Context, any) (ctrl.Result, error)

// declaration is what New, Owns, Watches and Reads have said of a controller. It
// does not change once the group runs.
type declaration struct {
	name   string
	faults []error

	opts    Options
	primary *mirror.Cache // of the reconciled kind; nil until New
	// unsplit is set if the reconciled objects are the same whichever namespaces the group has.
	unsplit   bool
	valueType reflect.Type
	caches    []*mirror.Cache
	owned     []*children.Set

	reconcile, finalize, deleted hook

	finalizer   string
	writes      Verbs
	savesStatus bool
	ready       string
	stalled     bool
}

func (d *declaration) declared() bool { return d.primary != nil }

func (d *declaration) faultf(format string, args ...any) {
	d.faults = append(d.faults, fmt.Errorf("controller %s: %w", d.name, fmt.Errorf(format, args...)))
}

func (d *declaration) addCache(c *mirror.Cache) {
	if !slices.Contains(d.caches, c) {
		d.caches = append(d.caches, c)
	}
}

// withDefaults fills in the options of the named controller.
func (o Options) withDefaults(name string, group GroupOptions) Options {
	o.Workers = cmp.Or(max(o.Workers, 0), max(group.Workers, 0), defaults.Workers)
	o.Timeout = cmp.Or(o.Timeout, defaults.Timeout)
	o.Resync = cmp.Or(o.Resync, group.Resync, defaults.Resync)
	o.DeletedAttempts = cmp.Or(max(o.DeletedAttempts, 0), defaultDeletedAttempts)
	o.FieldManager = cmp.Or(o.FieldManager, managerPrefix+name)
	o.After = slices.Clone(o.After)
	return o
}

// validate records the faults of a Spec. shape is nil if the kind has no status.
func (d *declaration) validate(shape *status.Shape) {
	if d.name == "" || len(validation.IsValidLabelValue(d.name)) > 0 {
		d.faultf("its name must have 1 to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end")
	}
	if d.reconcile == nil {
		d.faultf("Reconcile is not set")
	}
	if (d.finalizer == "") != (d.finalize == nil) {
		d.faultf("set both Finalizer and Finalize, or neither")
	}
	if faults := validation.IsQualifiedName(d.finalizer); len(faults) > 0 && d.finalizer != "" {
		d.faultf("finalizer %q is not a name such as example.com/cleanup: %s", d.finalizer, faults[0])
	}
	if faults := validation.IsQualifiedName(d.ready); len(faults) > 0 && d.ready != "" {
		d.faultf("%q cannot be the type of a condition: %s", d.ready, faults[0])
	}
	if d.stalled && (d.ready == "" || d.ready == status.StalledType) {
		d.faultf("Stalled needs Ready to name another condition, such as \"Ready\"")
	}
	if d.writes&PatchStatus != 0 {
		d.faultf("the Writes of its Spec cannot have PatchStatus: set Status, and change the status in Reconcile")
	}
	switch kind := d.primary.Resource().Kind; {
	case !d.savesStatus:
	case !d.primary.Form().Whole():
		d.faultf("status needs a cache of whole objects, not of metadata or a projection")
	case shape == nil:
		d.faultf("%s has no status to save", kind)
	case d.ready != "" && !shape.HasConditions():
		d.faultf("ready needs status.conditions in %s: "+
			"a list of structs that have a type and a status, such as []metav1.Condition", kind)
	}
}

// normal drops the namespace from the key of a cluster-scoped object.
func (d *declaration) normal(key ctrl.Key) ctrl.Key { return d.primary.Resource().Normal(key) }

// author stands for the reconciles of key, as the source of a write (G4).
func (d *declaration) author(key ctrl.Key) store.Author {
	return store.Author{Controller: d.name, Key: key}
}

// hasFinalizer reports whether the controller's finalizer is on an object.
func (d *declaration) hasFinalizer(item *store.Item) bool {
	return slices.Contains(item.Meta().GetFinalizers(), d.finalizer)
}

// due reports whether an object is to be reconciled or finalized.
func (d *declaration) due(item *store.Item) bool {
	switch {
	case item == nil || item.Err() != nil:
		return false
	case !item.Terminating:
		return true
	case d.finalizer != "":
		return d.hasFinalizer(item)
	default:
		// Reconcile would make again the children that the garbage collector is deleting.
		byReference := func(set *children.Set) bool { return !set.ByLabel }
		return !slices.ContainsFunc(d.owned, byReference)
	}
}

// awaitsNamespace reports whether one of several namespaces has a cache that has never been filled. Its objects wait, as
// the whole controller does for a cache that is not split.
func (d *declaration) awaitsNamespace(namespace string) bool {
	return d.primary.Split() && slices.ContainsFunc(d.caches, func(c *mirror.Cache) bool {
		return c.Split() && !c.Part(namespace).Feed.Health.IsSynced()
	})
}
