// Package clients drives upstream's generators of apply configurations, clientsets, listers and informers.
//
// They never see the user's source. They get a universe built from the model, whose tags state its facts, so that they
// neither guess nor meet the input that makes them call klog.Fatal.
package clients

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	clientargs "k8s.io/code-generator/cmd/client-gen/args"
	clientgen "k8s.io/code-generator/cmd/client-gen/generators"
	clienttypes "k8s.io/code-generator/cmd/client-gen/types"
	informerargs "k8s.io/code-generator/cmd/informer-gen/args"
	informergen "k8s.io/code-generator/cmd/informer-gen/generators"
	listerargs "k8s.io/code-generator/cmd/lister-gen/args"
	listergen "k8s.io/code-generator/cmd/lister-gen/generators"
	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/register"
)

// Options says what to render.
type Options struct {
	ApplyConfiguration, Clientset, Listers, Informers bool
	// WithoutApply leaves the Apply methods out, for a project that has no apply configurations.
	WithoutApply bool
	// Progress is called after each file, from any goroutine.
	Progress func(done, total int)
}

// Imports are the packages that the four outputs import whatever the input is.
func Imports() []string {
	return []string{
		"k8s.io/client-go/applyconfigurations/meta/v1", "k8s.io/client-go/discovery/fake", "k8s.io/client-go/gentype",
		"k8s.io/client-go/listers", "k8s.io/client-go/testing", "k8s.io/client-go/tools/cache",
	}
}

// Render returns the files of the chosen outputs.
func Render(ctx context.Context, proj *project.Project, api *model.API, opts Options) ([]emit.File, error) {
	r := newRun(proj, api, opts)
	if len(r.served) == 0 {
		return nil, nil
	}
	// The largest output goes first, so that the workers finish together.
	for _, output := range []struct {
		wanted bool
		plan   func() error
	}{
		{opts.ApplyConfiguration, r.planApplyConfigurations},
		{opts.Clientset, r.planClientset},
		{opts.Informers, r.planInformers},
		{opts.Listers, r.planListers},
	} {
		if !output.wanted {
			continue
		}
		if err := output.plan(); err != nil {
			return nil, err
		}
	}
	return r.execute(ctx)
}

// run is one rendering of the outputs.
type run struct {
	proj *project.Project
	api  *model.API
	opts Options
	// served is keyed by the path that upstream knows a package by.
	served map[string]*model.Package
	// shownAs maps the import path of a served package to that path.
	shownAs  map[string]string
	lossless map[*gengotypes.Type]lossless
	jobs     []job
}

func newRun(proj *project.Project, api *model.API, opts Options) *run {
	r := &run{
		proj: proj, api: api, opts: opts,
		served: map[string]*model.Package{}, shownAs: map[string]string{}, lossless: map[*gengotypes.Type]lossless{},
	}
	for _, pkg := range api.Served() {
		if on, set := pkg.Markers.Switch("k8s:client-gen"); set && !on {
			continue
		}
		// Upstream names its folders after the last two elements of a path. Where they would not do, it is shown
		// another path, and importOf maps that back.
		shown, suffix := pkg.PkgPath, "/"+pkg.GroupDir+"/"+pkg.VersionDir
		if !strings.HasSuffix(shown, suffix) {
			shown += "/_" + suffix
		}
		r.served[shown], r.shownAs[pkg.PkgPath] = pkg, shown
	}
	return r
}

func (r *run) inputs() []string { return slices.Sorted(maps.Keys(r.served)) }

// standInDir is where the registration symbols go for a package that cannot have them.
func (r *run) standInDir(pkg *model.Package) string {
	return path.Join(r.proj.Layout.Clientset, "register", pkg.GroupDir, pkg.VersionDir)
}

func (r *run) planClientset() error {
	layout := r.proj.Layout
	args := clientargs.New()
	args.OutputDir, args.OutputPkg = r.proj.Abs(path.Dir(layout.Clientset)), r.proj.Import(path.Dir(layout.Clientset))
	args.ClientsetName = path.Base(layout.Clientset)
	if !r.opts.WithoutApply {
		args.ApplyConfigurationPackage = r.proj.Import(layout.ApplyConfiguration)
	}
	groups := map[string]clienttypes.GroupVersions{}
	for _, shown := range r.inputs() {
		pkg := r.served[shown]
		group := groups[pkg.GroupDir]
		group.PackageName, group.Group = pkg.GroupDir, clienttypes.Group(pkg.GroupDir)
		version := clienttypes.PackageVersion{Version: clienttypes.Version(pkg.VersionDir), Package: shown}
		group.Versions = append(group.Versions, version)
		groups[pkg.GroupDir] = group

		if register.NeedsStandIn(pkg) {
			r.add(path.Join(r.standInDir(pkg), "register.go"), func() ([]byte, error) { return register.StandIn(pkg) })
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(groups)) {
		args.Groups = append(args.Groups, groups[dir])
	}

	constructor := path.Join(layout.Clientset, "fake", "clientset_generated.go")
	r.add(constructor, r.fakeConstructor)
	return r.plan(&tool{
		universe: r.kindUniverse(nil),
		namers: func() namer.NameSystems {
			namers := clientgen.NameSystems(model.PluralExceptions())
			namers["private"] = avoid(namers["private"], "ctx", "opts", "err", "result")
			namers["private"] = avoidInMethods(namers["private"])
			namers["privatePlural"] = avoid(namers["privatePlural"], "types", "c")
			return namers
		},
		targets:  func(c *generator.Context) []generator.Target { return clientgen.GetTargets(c, args) },
		replaced: constructor,
	})
}

func (r *run) planListers() error {
	args := listerargs.New()
	args.OutputDir, args.OutputPkg = r.proj.Abs(r.proj.Layout.Listers), r.proj.Import(r.proj.Layout.Listers)
	return r.plan(&tool{
		universe: r.kindUniverse(withListerForInformer),
		namers:   func() namer.NameSystems { return listergen.NameSystems(model.PluralExceptions()) },
		targets:  func(c *generator.Context) []generator.Target { return listergen.GetTargets(c, args) },
	})
}

func (r *run) planInformers() error {
	layout := r.proj.Layout
	args := informerargs.New()
	args.OutputDir, args.OutputPkg = r.proj.Abs(layout.Informers), r.proj.Import(layout.Informers)
	args.SingleDirectory = true
	args.VersionedClientSetPackage, args.ListersPackage = r.proj.Import(layout.Clientset), r.proj.Import(layout.Listers)
	for singular, plural := range model.PluralExceptions() {
		args.PluralExceptions = append(args.PluralExceptions, singular+":"+plural)
	}
	return r.plan(&tool{
		universe: r.kindUniverse(nil),
		namers:   func() namer.NameSystems { return informergen.NameSystems(model.PluralExceptions()) },
		targets:  func(c *generator.Context) []generator.Target { return informergen.GetTargets(c, args) },
	})
}
