// Package wiring resolves the reconcilers' declarations against the model, and renders the Go that binds them to the runtime.
package wiring

import (
	"cmp"
	"go/token"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Controller is a reconciler whose declarations are resolved.
type Controller struct {
	*declare.Controller
	// Bindings starts with the reconciled kind.
	Bindings []*Binding

	indexes []index
	others  []other
}

// Binding is a declared cache.
type Binding struct {
	*declare.Use
	// Of is the kind. It is nil after an error.
	Of *model.Kind

	field           string
	projection      *projection
	trigger, mapper function
}

// Whole reports whether the cache holds whole objects.
func (b *Binding) Whole() bool { return b.Project == "" && !b.MetadataOnly }

type index struct {
	field string
	on    *Binding
	by    function
}

type other struct {
	field string
	declare.Uses
}

// Resolver finds what declarations name.
type Resolver struct {
	proj  *project.Project
	api   *model.API
	diags *diag.List
	// brokenAPI is true if the model has refused something.
	brokenAPI bool
}

// NewResolver starts a resolution. Set brokenAPI if the model reported errors, so that none is repeated as an unknown kind.
func NewResolver(proj *project.Project, api *model.API, brokenAPI bool, diags *diag.List) *Resolver {
	return &Resolver{proj: proj, api: api, diags: diags, brokenAPI: brokenAPI}
}

// Resolve checks one controller's declarations. The result can be rendered only if no error was reported.
func (r *Resolver) Resolve(declared *declare.Controller) *Controller {
	c := &Controller{Controller: declared}
	for _, use := range declared.Uses {
		b := &Binding{Use: use}
		if use.Kind != "" {
			b.Of = r.findKind(use.Kind, use.At("kind"))
		}
		c.Bindings = append(c.Bindings, b)
	}
	fields := r.newFields(c)
	for _, b := range c.Bindings {
		if b.Of == nil {
			b.field = b.Name
			continue
		}
		fields.name(b)
		r.findFunctions(c, b)
		r.check(c, b)
	}
	for _, declared := range c.Indexes {
		r.resolveIndex(c, declared, fields)
	}
	for _, declared := range c.Others {
		if declared.Args.Controller != "" {
			field := cmp.Or(declared.Args.Name, exported(declared.Args.Controller)+"Controller")
			fields.claim(field, declared.At("name"))
			c.others = append(c.others, other{field, declared.Args})
		}
	}
	return c
}

// exported turns a name such as pod-index into PodIndex.
func exported(name string) string {
	var out string
	for word := range strings.FieldsFuncSeq(name, func(c rune) bool { return c == '-' || c == '.' }) {
		out += strings.ToUpper(word[:1]) + word[1:]
	}
	if !token.IsExported(out) {
		return "X" + out
	}
	return out
}

// fieldSet hands out the names in one Deps.
type fieldSet struct {
	*Resolver
	// taken holds no position for a name that the wiring uses itself.
	taken map[string]diag.Position
}

func (r *Resolver) newFields(c *Controller) fieldSet {
	fields := fieldSet{r, map[string]diag.Position{}}
	for _, name := range []string{"Deps", "Handle", "Name", "Enqueue", "Synced", "SaveStatus", "Events", "Kube", "Clientset", "Reconcile", "Finalize", "Deleted"} {
		fields.taken[name] = diag.Position{}
	}
	if kind := c.Bindings[0].Of; kind != nil {
		fields.taken[kind.Name+"Client"] = diag.Position{}
	}
	return fields
}

func (f fieldSet) name(b *Binding) {
	if b.field = b.Name; b.field == "" {
		b.field = goPlural(b.Of)
		if first, ok := f.taken[b.field]; ok && !first.IsValid() {
			b.field += "Cache"
		} else if ok {
			f.diags.Errorf(b.Pos, "%s is declared twice with no name, here and at %s", b.Of.Name, f.diags.Show(first)).
				Fix("give one of them its own field in Deps, as in name=Other%s", b.field)
			return
		}
	}
	if f.claim(b.field, b.At("name")); b.Optional {
		f.claim(b.field+"Available", b.At("optional"))
	}
}

func (f fieldSet) claim(name string, pos diag.Position) {
	switch first, ok := f.taken[name]; {
	case !token.IsIdentifier(name) || !token.IsExported(name):
		f.diags.Errorf(pos, "%q cannot be a field of Deps", name).Fix("use letters and digits, and start with a capital")
	case ok && first.IsValid():
		f.diags.Errorf(pos, "Deps has a field %s already, from %s", name, f.diags.Show(first)).Fix("choose another with name=...")
	case ok:
		f.diags.Errorf(pos, "the wiring uses the name %s itself", name).Fix("choose another with name=...")
	default:
		f.taken[name] = pos
	}
}

func (r *Resolver) check(c *Controller, b *Binding) {
	if b.Namespace != "" && !b.Of.Namespaced {
		r.diags.Errorf(b.At("namespace"), "%s is cluster-scoped, so it has no namespace", b.Of.Name).Fix("remove the argument")
	}
	owner := c.Bindings[0]
	switch {
	case b.Role == declare.RoleReconciles:
		r.checkStatus(b)
		r.checkHooks(c, b)
	case owner.Of == nil:
	case b.Role == declare.RoleWatches:
		r.checkRefs(owner, b)
	case b.Role == declare.RoleOwns:
		if owner.Of.Namespaced && !b.Of.Namespaced && !b.Owns.ByLabel {
			r.diags.Errorf(b.Pos, "a cluster-scoped %s cannot have an owner reference to a namespaced %s", b.Of.Name, owner.Of.Name).
				Fix("add byLabel=true, and delete the children in a finalizer")
		}
		if owner.projection != nil && owner.projection.lacksObjectMeta() {
			r.diags.Errorf(b.Pos, "the projection %s cannot own children, for it has no name and UID", owner.projection.name).Fix("embed metav1.ObjectMeta in it")
		}
		if label := c.Name + "." + b.Name; b.Name != "" && !r.diags.FailedAt(b.Pos) && len(validation.IsValidLabelValue(label)) > 0 {
			r.diags.Errorf(b.At("name"), "the children's label cannot be %q", label).Fix("keep it to 63 ASCII letters and digits, with the controller's name")
		}
	}
}

func (r *Resolver) resolveIndex(c *Controller, declared declare.Marked[declare.Index], fields fieldSet) {
	args := declared.Args
	if args.Name == "" || args.By == "" {
		return
	}
	fields.claim(args.Name, declared.At("name"))
	var names []string
	for _, b := range c.Bindings {
		if args.On == "" || args.On == b.field {
			if b.Of != nil {
				by := r.findFunction(c, args.By, declared.At("by"), "(obj "+b.describeValue()+") []string", 1, 1)
				c.indexes = append(c.indexes, index{args.Name, b, by})
			}
			return
		}
		names = append(names, b.field)
	}
	if !slices.Contains(names, "") { // else it may be that of an unknown kind
		r.diags.Errorf(declared.At("on"), "no cache is declared as %s", args.On).Fix("%s", diag.Choose(args.On, names))
	}
}

// CheckTogether reports the faults that lie between controllers.
func (r *Resolver) CheckTogether(controllers []*Controller) {
	byName := map[string]*Controller{}
	var names []string
	for _, c := range controllers {
		if first := byName[c.Name]; first != nil {
			r.diags.Errorf(c.Uses[0].Pos, "the controller at %s is named %s too", r.diags.Show(first.Uses[0].Pos), c.Name).
				Fix("name one of them with +ctrlgen:options:name=...")
		}
		byName[c.Name], names = c, append(names, c.Name)
		if c.Package.Dir == r.proj.Layout.Controllers {
			r.diags.Errorf(c.Uses[0].Pos, "a reconciler cannot be in %s, which lists all controllers", c.Package.Dir).
				Fix("move it into a package of its own below that folder")
		}
	}
	for _, c := range controllers {
		for _, used := range c.Others {
			if name := used.Args.Controller; name == c.Name {
				r.diags.Errorf(used.At("controller"), "%s is this controller", name).Fix("remove the marker: Deps has its own Enqueue and Synced")
			} else if name != "" && byName[name] == nil {
				r.diags.Errorf(used.At("controller"), "the project has no controller %s", name).Fix("%s", diag.Choose(name, names))
			}
		}
	}
}
