package wiring

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// wiringView is what the wiring's template reads. Its strings are Go expressions, unless they are names.
type wiringView struct {
	*emit.Scope
	*model.Controller
	model *model.Model

	Kinds     []kindView
	Caches    []*cacheView
	Listers   []*listerView
	Indexes   []indexView
	Settings  []setting
	Clientset string
	// Conversions is the function that declares them, or "".
	Conversions string
}

type kindView struct {
	*model.Kind
	Variable, Type string
}

type cacheView struct {
	*model.Binding
	Variable string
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
	// AdoptWith is the function literal that calls the user's adoptFunc.
	AdoptWith string
	Refs      [][]setting
}

type indexView struct{ Field, Value, View, By string }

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

func renderController(m *model.Model, c *model.Controller) (emit.File, error) {
	reserved := []string{"Deps", "Setup", "g", "r", "c", "l", "err", "namespace", "kube", "clientset"}
	v := &wiringView{Scope: emit.NewScope(c.Package.ImportPath, c.Package.Declares, reserved...), Controller: c, model: m}
	views := map[*model.Binding]*cacheView{}
	for _, b := range c.Bindings {
		views[b] = v.cacheOf(b)
		if b.IsOwned() {
			views[b].Apply = v.applyConfiguration(b)
			views[b].AdoptWith = v.adoptWith(views[c.Reconciled()], views[b])
		} else if b.Whole() {
			views[b].Lister = v.lister(b)
		}
		v.Caches = append(v.Caches, views[b])
	}
	for _, index := range c.Indexes {
		on := views[index.On]
		v.Indexes = append(v.Indexes, indexView{Field: index.Field, Value: on.Value, View: on.View, By: expression(index.By)})
	}
	if m.Clients.Clientset && slices.ContainsFunc(m.API.Packages, m.API.HasClients) {
		v.Clientset = m.Paths.Import(m.Paths.Layout.Clientset)
	}
	v.Settings = v.settings()
	v.Conversions = declaration(m, v.Scope, c.Package.Dir, v.Kinds)
	content, err := v.Render("internal/controller/name/zz_generated.controller.go.tmpl", v)
	return emit.File{Path: path.Join(c.Package.Dir, project.WiringFile), Content: content}, err
}

func expression(f model.Function) string {
	if f.IsMethod {
		return "r." + f.Name
	}
	return f.Name
}

// adoptWith returns "" if the children have no adoptFunc.
func (v *wiringView) adoptWith(owner, children *cacheView) string {
	accept := expression(children.Adopter)
	if accept == "" {
		return ""
	}
	first, second := v.Fresh("owner"), v.Fresh("obj")
	return fmt.Sprintf("func(%s %s, %s %s) bool { return %s(%[1]s.(%[6]s), %[3]s) }",
		first, v.Ref(model.MetaV1, "Object"), second, children.Value, accept, owner.Value)
}

func (v *wiringView) cacheOf(b *model.Binding) *cacheView {
	goType := "*" + v.Ref(b.GoType())
	i := slices.IndexFunc(v.Kinds, func(k kindView) bool { return k.Kind == b.Of && k.Type == goType })
	if i < 0 {
		i = len(v.Kinds)
		v.Kinds = append(v.Kinds, kindView{b.Of, v.Fresh(b.Of.Name + "Kind"), goType})
	}
	c := &cacheView{Binding: b, Kind: v.Kinds[i].Variable, Object: v.Kinds[i].Type, Value: v.Kinds[i].Type}
	switch {
	case b.IsReconciled():
		c.View = "c.Cache()"
	case b.IsOwned():
		c.Variable = v.Fresh(b.Field)
		c.View = c.Variable + ".Cache()"
	default:
		c.Variable = v.Fresh(b.Field)
		c.View = c.Variable
	}
	constructor, arguments := "cache.Whole", c.Kind
	if p := b.Projection; p != nil {
		constructor = "cache.Projected"
		arguments += ", " + v.Ref(p.FuncPackage, p.FuncName)
		c.Value = "*" + v.Ref(p.TypePackage, p.TypeName)
	} else if b.MetadataOnly {
		constructor, c.Value = "cache.Metadata", "*"+v.Ref(model.MetaV1, "PartialObjectMetadata")
	}

	namespace := strconv.Quote(b.Namespace)
	if b.Namespace == "*" {
		namespace = v.Runtime("cache.AllNamespaces")
	}
	options := settings(
		"Namespace", namespace,
		"LabelSelector", strconv.Quote(b.Selector),
		"FieldSelector", strconv.Quote(b.FieldSelector),
		"Optional", strconv.FormatBool(b.Optional),
		"PageSize", strconv.Itoa(b.PageSize),
	)
	c.Source = v.Runtime(constructor) + "(" + arguments + ", " + v.Runtime("cache.Options") + v.Literal(options) + ")"
	c.Triggers = settings("Generation", strconv.FormatBool(slices.Contains(b.Trigger, "generation")),
		"Labels", strconv.FormatBool(slices.Contains(b.Trigger, "labels")), "Func", expression(b.Predicate))
	c.MapWith = expression(b.Mapper)
	for _, ref := range b.Refs {
		c.Refs = append(c.Refs, settings("Name", strconv.Quote(ref.Name), "Namespace", strconv.Quote(ref.Namespace)))
	}
	return c
}

// settings returns the fields of the controller's options.
func (v *wiringView) settings() []setting {
	o, timing := v.Options.Args, v.Timing
	resync := v.duration(timing.Resync)
	if timing.NeverResync {
		resync = "-1"
	}
	var backoff string
	if delays := settings("Base", v.duration(timing.Backoff), "Max", v.duration(timing.MaxBackoff)); len(delays) > 0 {
		backoff = v.Runtime("ctrl.Backoff") + v.Literal(delays)
	}
	var awaited []string
	for _, peer := range v.Peers {
		if peer.Wait {
			awaited = append(awaited, strconv.Quote(peer.Name))
		}
	}
	var after string
	if len(awaited) > 0 {
		after = "[]string{" + strings.Join(awaited, ", ") + "}"
	}
	return settings(
		"Workers", strconv.Itoa(o.Workers),
		"Timeout", v.duration(timing.Timeout),
		"Resync", resync,
		"Backoff", backoff,
		"NoLeaderElection", strconv.FormatBool(!o.LeaderElection),
		"FinishBacklog", strconv.FormatBool(o.FinishBacklog),
		"DeletedAttempts", strconv.Itoa(o.DeletedAttempts),
		"FieldManager", strconv.Quote(o.FieldManager),
		"After", after,
	)
}

// duration returns "" for zero.
func (v *wiringView) duration(d time.Duration) string {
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

// Verbs returns declared writes as an expression.
func (v *wiringView) Verbs(writes []string) string {
	var verbs []string
	for _, write := range writes {
		name := model.ExportedName(write)
		if write == model.WriteStatus {
			name = "PatchStatus"
		}
		verbs = append(verbs, v.Runtime("controller."+name))
	}
	return strings.Join(verbs, " | ")
}

// Propagation returns a marker's propagation policy as an expression.
func (v *wiringView) Propagation(policy string) string {
	return v.Ref(model.MetaV1, "DeletePropagation"+model.ExportedName(policy))
}
