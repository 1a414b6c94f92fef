package controller

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/children"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// NotOursError says that a child's name is taken by an object that does not
// belong to the owner. That object was left alone.
type NotOursError struct {
	Kind string
	Key  ctrl.Key

	holder, remedy string
}

func (e *NotOursError) Error() string {
	return fmt.Sprintf("%s %s exists and is not ours (%s): %s", e.Kind, kube.Name(e.Key), e.holder, e.remedy)
}

// ImmutableError says that a child cannot be changed as desired. With
// [OwnsOptions.Replace], Apply replaces such a child, unless that would do harm.
type ImmutableError struct {
	Kind string
	Key  ctrl.Key
	// Fields are the paths that the server named, such as "spec.selector".
	Fields []string
	// Err is the server's refusal.
	Err error

	group, obstacle string
}

func (e *ImmutableError) Error() string {
	remedy := replaceAdvice(schema.GroupKind{Group: e.group, Kind: e.Kind})
	if e.obstacle != "" {
		remedy = "it is not replaced, because " + e.obstacle
	}
	return fmt.Sprintf("%s of %s %s cannot be changed: %s (%v)",
		strings.Join(e.Fields, " and "), e.Kind, kube.Name(e.Key), remedy, e.Err)
}

// Unwrap returns the server's refusal.
func (e *ImmutableError) Unwrap() error { return e.Err }

// replaceAdvice offers replacing only for kinds that are known to hold no data.
func replaceAdvice(kind schema.GroupKind) string {
	switch kind.String() {
	case "StatefulSet.apps", "Deployment.apps", "DaemonSet.apps", "ReplicaSet.apps":
		return "undo the change, or add replace=orphan to +ctrlgen:owns, which replaces it while its Pods stay"
	case "Job.batch", "Service", "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return "undo the change, or add replace=background to +ctrlgen:owns"
	default:
		return "undo the change"
	}
}

// ForeignFieldError says that a child cannot be changed as desired, because it has
// fields that the desired ones exclude. Apply did not set those, and so does not remove them.
type ForeignFieldError struct {
	Kind   string
	Key    ctrl.Key
	Fields []ForeignField
	// Err is the server's refusal.
	Err error
}

// ForeignField is a field of a child that somebody else has set.
type ForeignField struct {
	// Path is such as spec.ports[port=81,protocol="TCP"].
	Path string
	// Manager is its field manager. It is empty for a default that the server filled in.
	Manager string

	_ [0]func() // not comparable, so that a later field can be of any type
}

func (e *ForeignFieldError) Error() string {
	names := make([]string, len(e.Fields))
	remedy := "edit the child to be as desired and remove that in the same edit"
	for i, field := range e.Fields {
		names[i] = field.Path + " (a default of the server)"
		if field.Manager != "" {
			names[i] = fmt.Sprintf("%s (set by %q)", field.Path, field.Manager)
			remedy = "remove that from the child, or name the manager in takeOverFrom on +ctrlgen:owns"
		}
	}
	return fmt.Sprintf("the desired state of %s %s excludes %s: %s (%v)",
		e.Kind, kube.Name(e.Key), strings.Join(names, " and "), remedy, e.Err)
}

// Unwrap returns the server's refusal.
func (e *ForeignFieldError) Unwrap() error { return e.Err }

// childError turns a refusal to apply a child of that resource into its public type.
func childError(res kube.Resource, err error) error {
	kind := res.Kind
	if e, ok := compat.AsType[*children.NotOursError](err); ok {
		return &NotOursError{Kind: kind, Key: e.Key, holder: e.Holder, remedy: e.Remedy}
	}
	if e, ok := compat.AsType[*children.ImmutableError](err); ok {
		return &ImmutableError{Kind: kind, Key: e.Key, Fields: e.Fields, Err: e.Err, group: res.Group, obstacle: e.Obstacle}
	}
	if e, ok := compat.AsType[*children.ForeignFieldError](err); ok {
		fields := make([]ForeignField, len(e.Fields))
		for i, field := range e.Fields {
			fields[i] = ForeignField{Path: field.Path, Manager: field.Manager}
		}
		return &ForeignFieldError{Kind: kind, Key: e.Key, Fields: fields, Err: e.Err}
	}
	return err
}

// EditError says that a reconcile changed the reconciled object in a way that
// nothing saves.
type EditError struct {
	// Field is the path of the first changed field, such as ".spec.replicas".
	Field string
}

func (e *EditError) Error() string {
	remedy := "send it through a declared write, or edit a copy"
	if strings.HasPrefix(e.Field, ".status") {
		remedy = "declare status to have it saved"
	}
	return fmt.Sprintf("the reconcile changed %s, which is not saved: %s", e.Field, remedy)
}
