package wiring

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Clients says which of the generated client outputs the project has.
type Clients struct {
	ApplyConfiguration, Clientset, Listers bool
}

// wiringView is what the wiring's template reads. Its strings are Go expressions, unless they are names.
type wiringView struct {
	*scope
	*Controller
	Kinds     []kindView
	Caches    []*cacheView
	Listers   []*listerView
	Indexes   []indexView
	Others    []otherView
	Settings  []setting
	Clientset string
}

type kindView struct {
	*model.Kind
	Variable, Type string
}

type cacheView struct {
	*Binding
	Field, Variable string
	// Kind is the variable that describes it, Object is its Go type, and Value is what the cache holds.
	Kind, Object, Value string
	// View is the cache's controller.View.
	View   string
	Lister *listerView
	Apply  string
	// Source describes the cache to the runtime.
	Source   string
	Triggers []setting
	MapWith  string
	Refs     [][]setting
}

// listerView is a type that gives a cache the interface of a generated lister.
type listerView struct {
	Name, Object string
	Namespaced   bool
	// Prefix starts the qualified names of the lister's package, as in shoplisters.Widget. New is its constructor.
	Prefix, New string
	// Method narrows it to a namespace. Inner names a second type, where the user has added methods at that level.
	Method, Inner string
}

type indexView struct{ Field, Value, View, By string }

type otherView struct{ Field, Name string }

// setting is one field of a struct literal.
type setting struct{ Name, Value string }

// settings takes names and values in turn, and drops those whose value is zero.
func settings(pairs ...string) []setting {
	var all []setting
	for pair := range slices.Chunk(pairs, 2) {
		if !slices.Contains([]string{"", `""`, "0", "false"}, pair[1]) {
			all = append(all, setting{pair[0], pair[1]})
		}
	}
	return all
}

// Render returns a controller's wiring.
func (r *Resolver) Render(c *Controller, clients Clients) (emit.File, error) {
	v := &wiringView{scope: newScope(c.Package, "Deps", "Setup", "g", "r", "c", "l", "err", "namespace", "kube", "clientset"), Controller: c}
	views := map[*Binding]*cacheView{}
	for _, b := range c.Bindings {
		views[b] = v.cacheOf(b)
		if b.Role == declare.RoleOwns {
			views[b].Apply = r.applyConfiguration(v.scope, b.Of, clients)
		} else if b.Whole() {
			views[b].Lister = r.lister(v, b.Of, clients)
		}
		v.Caches = append(v.Caches, views[b])
	}
	for _, index := range c.indexes {
		v.Indexes = append(v.Indexes, indexView{index.field, views[index.on].Value, views[index.on].View, index.by.expression()})
	}
	for _, other := range c.others {
		v.Others = append(v.Others, otherView{other.field, other.Controller})
	}
	if clients.Clientset && slices.ContainsFunc(r.api.Served(), r.hasClients) {
		v.Clientset = r.proj.Import(r.proj.Layout.Clientset)
	}
	v.Settings = v.settings()
	content, err := v.render("internal/controller/name/zz_generated.controller.go.tmpl", v)
	return emit.File{Path: path.Join(c.Package.Dir, declare.WiringFile), Content: content}, err
}

func (f function) expression() string {
	if f.method {
		return "r." + f.name
	}
	return f.name
}

func (v *wiringView) cacheOf(b *Binding) *cacheView {
	i := slices.IndexFunc(v.Kinds, func(k kindView) bool { return k.Kind == b.Of })
	if i < 0 {
		i, v.Kinds = len(v.Kinds), append(v.Kinds, kindView{b.Of, v.fresh(b.Of.Name + "Kind"), "*" + v.Ref(b.Of.Package.PkgPath, b.Of.Name)})
	}
	c := &cacheView{Binding: b, Field: b.field, Kind: v.Kinds[i].Variable, Object: v.Kinds[i].Type, Value: v.Kinds[i].Type}
	switch b.Role {
	case declare.RoleReconciles:
		c.View = "c.Cache()"
	case declare.RoleOwns:
		c.Variable = v.fresh(b.field)
		c.View = c.Variable + ".Cache()"
	default:
		c.Variable = v.fresh(b.field)
		c.View = c.Variable
	}
	constructor, arguments := "cache.Whole", c.Kind
	if p := b.projection; p != nil {
		constructor, arguments, c.Value = "cache.Projected", c.Kind+", "+v.Ref(p.funcPath, p.funcName), "*"+v.Ref(p.path, p.name)
	} else if b.MetadataOnly {
		constructor, c.Value = "cache.Metadata", "*"+v.Ref(model.MetaV1, "PartialObjectMetadata")
	}

	namespace := strconv.Quote(b.Namespace)
	if b.Namespace == "*" {
		namespace = v.Runtime("cache.AllNamespaces")
	}
	options := settings("Namespace", namespace, "LabelSelector", strconv.Quote(b.Selector), "FieldSelector", strconv.Quote(b.FieldSelector),
		"Optional", strconv.FormatBool(b.Optional), "PageSize", strconv.Itoa(b.PageSize))
	c.Source = v.Runtime(constructor) + "(" + arguments + ", " + v.Runtime("cache.Options") + v.Literal(options) + ")"
	c.Triggers = settings("Generation", strconv.FormatBool(slices.Contains(b.Trigger, "generation")),
		"Labels", strconv.FormatBool(slices.Contains(b.Trigger, "labels")), "Func", b.trigger.expression())
	c.MapWith = b.mapper.expression()
	for i, ref := range b.Watches.Ref {
		var namespace string
		if paths := b.Watches.RefNamespace; len(paths) > 0 {
			namespace = paths[min(i, len(paths)-1)]
		}
		c.Refs = append(c.Refs, settings("Name", strconv.Quote(ref), "Namespace", strconv.Quote(namespace)))
	}
	return c
}

// settings returns the fields of the controller's options.
func (v *wiringView) settings() []setting {
	o := v.Options.Args
	resync := v.duration(o.Resync)
	if o.Resync != "" && resync == "" {
		resync = "-1"
	}
	var backoff, after string
	if o.Backoff != "" || o.MaxBackoff != "" {
		backoff = v.Runtime("ctrl.Backoff") + v.Literal(settings("Base", v.duration(o.Backoff), "Max", v.duration(o.MaxBackoff)))
	}
	var awaited []string
	for _, other := range v.others {
		if other.Wait {
			awaited = append(awaited, strconv.Quote(other.Controller))
			after = "[]string{" + strings.Join(awaited, ", ") + "}"
		}
	}
	return settings("Workers", strconv.Itoa(o.Workers), "Timeout", v.duration(o.Timeout), "Resync", resync, "Backoff", backoff,
		"NoLeaderElection", strconv.FormatBool(!o.LeaderElection), "FinishBacklog", strconv.FormatBool(o.FinishBacklog),
		"DeletedAttempts", strconv.Itoa(o.DeletedAttempts), "FieldManager", strconv.Quote(o.FieldManager), "After", after)
}

func (v *wiringView) duration(option string) string {
	d := declare.Duration(option)
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{time.Hour, "Hour"}, {time.Minute, "Minute"}, {time.Second, "Second"}, {time.Millisecond, "Millisecond"}, {1, "Nanosecond"}} {
		if d != 0 && d%unit.length == 0 {
			return strconv.FormatInt(int64(d/unit.length), 10) + " * " + v.Ref("time", unit.name)
		}
	}
	return ""
}

// Literal returns the braces of a struct literal, on one line.
func (*wiringView) Literal(fields []setting) string {
	var parts []string
	for _, field := range fields {
		parts = append(parts, field.Name+": "+field.Value)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// Verbs returns the declared writes as an expression.
func (v *wiringView) Verbs() string {
	var verbs []string
	for _, verb := range v.Bindings[0].Reconciles.Writes {
		verbs = append(verbs, v.Runtime("controller."+exported(verb)))
	}
	return strings.Join(verbs, " | ")
}

// hasClients reports whether the project's client outputs cover a package.
func (r *Resolver) hasClients(pkg *model.Package) bool {
	on, set := pkg.Markers.Switch("k8s:client-gen")
	return slices.Contains(r.api.Packages, pkg) && (on || !set)
}

// clientPackage returns the package of one client output for a kind, in the project or in client-go. It is "" if neither has one.
func (r *Resolver) clientPackage(kind *model.Kind, generated bool, dir, inClientGo string) (importPath, name string) {
	pkg := kind.Package
	if generated && r.hasClients(pkg) {
		return r.proj.Import(path.Join(dir, pkg.GroupDir, pkg.VersionDir)), pkg.GroupDir + pkg.VersionDir
	}
	if rest, ok := strings.CutPrefix(pkg.PkgPath, builtinModule); ok {
		return path.Join("k8s.io/client-go", inClientGo, rest), rest
	}
	return "", ""
}

// applyConfiguration falls back on the interface, which the user can satisfy with a dependency's own or an unstructured one.
func (r *Resolver) applyConfiguration(s *scope, kind *model.Kind, clients Clients) string {
	importPath, name := r.clientPackage(kind, clients.ApplyConfiguration, r.proj.Layout.ApplyConfiguration, "applyconfigurations")
	if tags := clientTags(kind); importPath == "" || tags.NoVerbs || !tags.HasVerb("apply") {
		return s.refAs("apiruntime", "k8s.io/apimachinery/pkg/runtime", "ApplyConfiguration")
	}
	return "*" + s.refAs(name+"ac", importPath, kind.Name+"ApplyConfiguration")
}

// lister returns nil for a kind that has no generated lister.
func (r *Resolver) lister(v *wiringView, kind *model.Kind, clients Clients) *listerView {
	importPath, name := r.clientPackage(kind, clients.Listers, r.proj.Layout.Listers, "listers")
	if tags := clientTags(kind); importPath == "" || tags.NoVerbs || !tags.HasVerb("list") || !tags.HasVerb("get") {
		return nil
	}
	prefix := v.refAs(name+"listers", importPath, kind.Name)
	if i := slices.IndexFunc(v.Listers, func(l *listerView) bool { return l.Prefix == prefix }); i >= 0 {
		return v.Listers[i]
	}
	l := &listerView{
		Name: v.fresh(kind.Name + "Lister"), Object: "*" + v.Ref(kind.Package.PkgPath, kind.Name), Namespaced: kind.Namespaced,
		Prefix: prefix, New: v.Ref(importPath, "New"+kind.Name+"Lister"),
		Method: namer.NewPublicPluralNamer(model.PluralExceptions()).Name(&gengotypes.Type{Name: gengotypes.Name{Name: kind.Name}}),
	}
	// None of the namespace listers of client-go has added methods, but the user's may.
	expansion := path.Join(r.proj.Layout.Listers, kind.Package.GroupDir, kind.Package.VersionDir, strings.ToLower(kind.Name)+"_expansion.go")
	if _, err := os.Stat(r.proj.Abs(expansion)); kind.Namespaced && err == nil {
		l.Inner = v.fresh(kind.Name + "NamespaceLister")
	}
	v.Listers = append(v.Listers, l)
	return l
}
