// Package resolve finds the kinds, functions and fields that the reconcilers' declarations name, and makes the model's
// controllers of them.
package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Resolver finds what declarations name.
type Resolver struct {
	proj      *project.Project
	tree      *source.Tree
	api       *model.API
	faultyAPI bool
	diags     *diag.List
}

// New starts a resolution. Set faultyAPI if the model reported errors, so that none is repeated as an unknown kind.
func New(proj *project.Project, tree *source.Tree, api *model.API, faultyAPI bool, diags *diag.List) *Resolver {
	return &Resolver{proj: proj, tree: tree, api: api, faultyAPI: faultyAPI, diags: diags}
}

// Err returns diag.ErrReported once the resolver has found a fault. What it has returned can then not be rendered.
func (r *Resolver) Err() error { return r.diags.Err() }

// Controller resolves one controller's declarations.
func (r *Resolver) Controller(declared *declare.Controller) *model.Controller {
	c := &model.Controller{Controller: declared, Timing: timingOf(declared.Options.Args)}
	for _, use := range declared.Uses {
		b := &model.Binding{Use: use}
		if use.Kind != "" {
			b.Of = r.kindOf(use)
		}
		c.Bindings = append(c.Bindings, b)
	}
	fields := r.newFields(c)
	for _, b := range c.Bindings {
		if b.Of == nil {
			b.Field = b.Name
			continue
		}
		fields.name(b)
		r.findFunctions(c, b)
		r.check(c, b)
		r.checkWrites(b)
		b.Writes = r.possibleWrites(b)
		b.ListerExpanded = r.hasListerExpansion(b.Of)
	}
	for _, declared := range declared.Indexes {
		r.resolveIndex(c, declared, fields)
	}
	for _, declared := range c.Others {
		if declared.Args.Controller != "" {
			field := cmp.Or(declared.Args.Name, model.ExportedName(declared.Args.Controller)+"Controller")
			fields.claim(field, declared.At("name"))
			c.Peers = append(c.Peers, model.Peer{Field: field, Name: declared.Args.Controller, Wait: declared.Args.Wait})
		}
	}
	return c
}

func (r *Resolver) check(c *model.Controller, b *model.Binding) {
	if b.Namespace != "" && !b.Of.Namespaced {
		r.diags.Errorf(b.At("namespace"), "%s is cluster-scoped, so it has no namespace", b.Of.Name).Fix("remove the argument")
	}
	r.checkServed(b.Of, b.Pos)
	owner := c.Reconciled()
	switch {
	case b.Role == marker.RoleReconciles:
		r.checkStatus(b)
		r.checkReconcilerHooks(c, b)
		if b.Whole() {
			r.checkMarkedVersion(b.Kind, b.Of, b.Place)
		}
		r.checkStalled(c, b)
	case owner.Of == nil:
	case b.Role == marker.RoleWatches:
		r.resolveRefs(owner, b)
	case b.Role == marker.RoleOwns:
		r.checkReadiness(owner, b)
		r.resolveAdoption(c, b)
		if owner.Of.Namespaced && !b.Of.Namespaced && !b.Owns.ByLabel {
			r.diags.Errorf(b.Pos, "a cluster-scoped %s cannot have an owner reference to a namespaced %s", b.Of.Name, owner.Of.Name).
				Fix("add byLabel=true, and delete the children in a finalizer")
		}
		if b.Owns.TakeOver && b.Owns.ByLabel {
			r.diags.Errorf(b.At("takeOver"), "takeOver goes by the owner reference, which children that are linked by label lack").
				Fix("remove it, and name any earlier writer in takeOverFrom")
		}
		if owner.Projection != nil && lacksObjectMeta(owner.Projection) {
			r.diags.Errorf(b.Pos, "the projection %s cannot own children, for it has no name and UID", owner.Projection.TypeName).
				Fix("embed metav1.ObjectMeta in it")
		}
		if label := c.Name + "." + b.Name; b.Name != "" && len(validation.IsValidLabelValue(label)) > 0 {
			r.diags.Errorf(b.At("name"), "the children's label cannot be %q", label).UnlessErrorAt(b.Pos).
				Fix("keep it to 63 ASCII letters and digits, with the controller's name")
		}
	}
}

// checkServed is for a kind that is read from the server.
func (r *Resolver) checkServed(kind *model.Kind, pos diag.Position) {
	if kind.Unserved {
		r.diags.Warnf(pos, "%s %s is not served, so it cannot be read", kind.Name, kind.Package.Version).
			Fix("use a version that is served, or remove +kubebuilder:unservedversion until nothing reads this one")
	}
}

func (r *Resolver) resolveIndex(c *model.Controller, declared declare.Marked[marker.Index], fields fieldSet) {
	args := declared.Args
	if args.Name == "" || args.By == "" {
		return
	}
	fields.claim(args.Name, declared.At("name"))
	var names []string
	for _, b := range c.Bindings {
		if args.On == "" || args.On == b.Field {
			if b.Of != nil {
				by := r.findFunction(c, args.By, declared.At("by"), "(obj "+describeValue(b)+") []string", 1, 1)
				c.Indexes = append(c.Indexes, model.Index{Field: args.Name, On: b, By: by})
			}
			return
		}
		names = append(names, b.Field)
	}
	if !slices.Contains(names, "") { // else it may be that of an unknown kind
		r.diags.Errorf(declared.At("on"), "no cache is declared as %s", args.On).Fix("%s", diag.Choose(args.On, names))
	}
}

func timingOf(options marker.Options) model.Timing {
	return model.Timing{
		Timeout:     declare.Duration(options.Timeout),
		Resync:      declare.Duration(options.Resync),
		Backoff:     declare.Duration(options.Backoff),
		MaxBackoff:  declare.Duration(options.MaxBackoff),
		NeverResync: options.Resync != "" && declare.Duration(options.Resync) == 0,
	}
}

// hasListerExpansion looks for the file in which lister-gen lets users add methods.
func (r *Resolver) hasListerExpansion(kind *model.Kind) bool {
	dir := path.Join(r.proj.Layout.Listers, kind.Package.GroupDir, kind.Package.VersionDir)
	return r.proj.Exists(path.Join(dir, strings.ToLower(kind.Name)+"_expansion.go"))
}
