// Package clients drives upstream's generators of apply configurations, clientsets, listers and informers.
//
// They never see the user's source. They get a universe built from the model, whose tags state its facts, so that they
// neither guess nor meet the input that makes them call klog.Fatal.
package clients

import (
	"context"
	"fmt"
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
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/scheme"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// The names of the four outputs.
const (
	ApplyConfiguration = "applyconfiguration"
	Clientset          = "clientset"
	Listers            = "listers"
	Informers          = "informers"
)

// Output describes the four outputs.
func Output() output.Output {
	return output.Output{
		Names:    []string{ApplyConfiguration, Clientset, Listers, Informers},
		Requires: map[string][]string{Informers: {Clientset, Listers}},
		Needs:    output.Kinds | output.ClientGo,
		Imports: []string{
			"k8s.io/client-go/applyconfigurations/meta/v1", "k8s.io/client-go/discovery/fake", "k8s.io/client-go/gentype",
			"k8s.io/client-go/listers", "k8s.io/client-go/testing", "k8s.io/client-go/tools/cache",
		},
		Render: render,
	}
}

func render(ctx context.Context, request output.Request) (emit.Result, error) {
	var result emit.Result
	r, layout := newRun(request), request.Paths.Layout
	// The largest output goes first, so that the workers finish together.
	for _, part := range []struct {
		name, dir string
		upstream  project.Author
		plan      func() error
	}{
		{ApplyConfiguration, layout.ApplyConfiguration, project.ApplyGen, r.planApplyConfigurations},
		{Clientset, layout.Clientset, project.ClientGen, r.planClientset},
		{Informers, layout.Informers, project.InformerGen, r.planInformers},
		{Listers, layout.Listers, project.ListerGen, r.planListers},
	} {
		if !request.Selected(part.name) {
			continue
		}
		result.Owns = append(result.Owns, emit.Claim{Path: part.dir, Covers: isClientFile, Upstream: part.upstream})
		if len(r.served) == 0 {
			continue
		}
		if err := part.plan(); err != nil {
			return result, err
		}
	}
	files, err := r.execute(ctx)
	if err != nil {
		return result, err
	}
	result.Files = files
	checkClashes(request.API, files, request.Diags)
	if request.Selected(ApplyConfiguration) {
		request.API.WarnOfRequiredNulls(request.Diags)
	}
	return result, request.Diags.Err()
}

// isClientFile leaves out the clients of internal versions. ctrlgen writes none, so it does not take them over.
func isClientFile(name string) bool {
	return path.Ext(name) == ".go" && !strings.Contains(name, "/internalversion/") &&
		!strings.HasPrefix(path.Base(name), "zz_generated.")
}

// run is one rendering of the outputs.
type run struct {
	paths project.Paths
	api   *model.API
	// withApply is false for a project that has no apply configurations, whose clients get no Apply methods.
	withApply bool
	// withExtract, withFake and withStatusSwitch are false for the parts that the project omits.
	withExtract, withFake, withStatusSwitch bool
	// clientGo is the minor version of the project's client-go, and release that of the code-generator to follow.
	clientGo, release int
	// external maps a type to the package of its apply configuration, beside those that upstream knows.
	external map[string]string
	// progress is called after each file, from any goroutine.
	progress func(done, total int)
	// These two are shared by the jobs that make apply configurations.
	metaSetters  metaSetters
	plainSetters plainSetters
	// served is keyed by the path that upstream knows a package by.
	served map[string]*model.Package
	// shownAs maps the import path of a served package to that path.
	shownAs  map[string]string
	lossless map[*gengotypes.Type]lossless
	// extractsByJSON is true of the kinds whose Extract functions cannot use reflection.
	extractsByJSON map[*gengotypes.Type]bool
	jobs           []job
}

func newRun(request output.Request) *run {
	api := request.API
	r := &run{
		paths: request.Paths, api: api, withApply: request.Clients.ApplyConfiguration, clientGo: request.Clients.ClientGo,
		withExtract: request.Clients.Extract, withFake: request.Clients.Fake, withStatusSwitch: request.Clients.StatusSwitch,
		release: request.Clients.Release, external: request.Clients.External,
		progress: func(done, total int) { request.Progress(fmt.Sprintf("rendering clients: %d of %d files", done, total)) },
		served:   map[string]*model.Package{}, shownAs: map[string]string{}, lossless: map[*gengotypes.Type]lossless{},
		extractsByJSON: map[*gengotypes.Type]bool{}, plainSetters: plainSetters{byForm: map[setterForm]string{}},
	}
	for _, pkg := range api.Packages {
		if !api.HasClients(pkg) {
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
	return path.Join(r.paths.Layout.Clientset, "register", pkg.GroupDir, pkg.VersionDir)
}

func (r *run) planClientset() error {
	layout := r.paths.Layout
	args := clientargs.New()
	args.OutputDir, args.OutputPkg = r.paths.Abs(path.Dir(layout.Clientset)), r.paths.Import(path.Dir(layout.Clientset))
	args.ClientsetName = path.Base(layout.Clientset)
	if r.withApply {
		args.ApplyConfigurationPackage = r.paths.Import(layout.ApplyConfiguration)
	}
	groups := map[string]clienttypes.GroupVersions{}
	for _, shown := range r.inputs() {
		pkg := r.served[shown]
		group := groups[pkg.GroupDir]
		group.PackageName, group.Group = pkg.GroupDir, clienttypes.Group(pkg.GroupDir)
		version := clienttypes.PackageVersion{Version: clienttypes.Version(pkg.VersionDir), Package: shown}
		group.Versions = append(group.Versions, version)
		groups[pkg.GroupDir] = group

		if scheme.NeedsStandIn(pkg) {
			r.add(path.Join(r.standInDir(pkg), "register.go"), func() ([]byte, error) { return scheme.StandIn(pkg) })
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(groups)) {
		args.Groups = append(args.Groups, groups[dir])
	}

	args.FakeClient = r.withFake
	var constructor string
	if r.withFake {
		constructor = path.Join(layout.Clientset, "fake", "clientset_generated.go")
		r.add(constructor, r.fakeConstructor)
	}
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
	args.OutputDir, args.OutputPkg = r.paths.Abs(r.paths.Layout.Listers), r.paths.Import(r.paths.Layout.Listers)
	return r.plan(&tool{
		universe: r.kindUniverse(withListerForInformer),
		namers:   func() namer.NameSystems { return listergen.NameSystems(model.PluralExceptions()) },
		targets:  func(c *generator.Context) []generator.Target { return listergen.GetTargets(c, args) },
	})
}

func (r *run) planInformers() error {
	layout := r.paths.Layout
	args := informerargs.New()
	args.OutputDir, args.OutputPkg = r.paths.Abs(layout.Informers), r.paths.Import(layout.Informers)
	args.SingleDirectory = true
	args.VersionedClientSetPackage, args.ListersPackage = r.paths.Import(layout.Clientset), r.paths.Import(layout.Listers)
	for singular, plural := range model.PluralExceptions() {
		args.PluralExceptions = append(args.PluralExceptions, singular+":"+plural)
	}
	return r.plan(&tool{
		universe: r.kindUniverse(nil),
		namers:   func() namer.NameSystems { return informergen.NameSystems(model.PluralExceptions()) },
		targets:  func(c *generator.Context) []generator.Target { return informergen.GetTargets(c, args) },
	})
}
