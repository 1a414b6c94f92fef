package scaffold

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdinput"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/sample"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Skeletons drafts controllers and webhooks.
type Skeletons struct {
	Paths   project.Paths
	Source  *source.Tree
	Samples *sample.Maker
	// FromArguments is the CRD YAML that was named on the command line. The harness reads the CRD folder and the inputs
	// in ctrlgen.yaml, but must be told of these.
	FromArguments crdinput.Types
}

// Skeleton is the draft of a reconciler or a webhook, and its test.
type Skeleton struct {
	// Dir is the folder of its package, relative to the project's root.
	Dir   string
	Files []emit.File
}

// Reconciler places one beside the existing controllers. Its marker names the kind by spelling.
func (r Skeletons) Reconciler(kind *model.Kind, spelling string, existing []*model.Controller, diags *diag.List) (Skeleton, error) {
	dir := freeDir(r.Paths.Layout.Controllers, kind, func(name, dir string) bool {
		return slices.ContainsFunc(existing, func(c *model.Controller) bool { return c.Name == name || c.Package.Dir == dir })
	})
	if clause, occupied := r.packageIn(dir); occupied {
		diags.Errorf(clause, "%s needs a reconciler, but its folder holds this package, which declares none", kind.Name).
			Fix("put `// +ctrlgen:reconciles:kind=%s` above the reconciler's struct, or move the package away for a new skeleton", spelling)
		return Skeleton{}, diag.ErrReported
	}
	return r.view(kind, spelling, dir).render(dir, "internal/controller/name", "reconciler.go", "reconciler_test.go")
}

// packageIn returns the position of a package clause in a folder, if that holds more than wiring.
func (r Skeletons) packageIn(dir string) (clause diag.Position, found bool) {
	files := slices.DeleteFunc(r.Source.In(dir), (*source.File).IsWiring)
	if len(files) == 0 {
		return diag.Position{}, false
	}
	return r.Source.Fset.Position(files[0].Syntax().AST.Package), true
}

// render makes files from the templates of their names in a folder.
func (v *skeletonView) render(dir, templates string, names ...string) (Skeleton, error) {
	draft := Skeleton{Dir: dir}
	for _, name := range names {
		v.Scope = emit.NewScope("", func(string) bool { return false },
			"Reconciler", "Webhook", "Deps", "Setup", "r", "w", "t", "ctx", "obj", "old", "env", "err", "result", "event", "manifest", "newObject")
		content, err := v.Render(path.Join(templates, name+".tmpl"), v)
		if err != nil {
			return Skeleton{}, err
		}
		draft.Files = append(draft.Files, emit.File{Path: path.Join(dir, name), Content: content, Once: true})
	}
	return draft, nil
}

// freeDir picks a skeleton's folder. Where another has the kind's name, its group tells them apart.
func freeDir(parent string, kind *model.Kind, isTaken func(name, dir string) bool) string {
	const longest = 60 // leaves room for a number in a label's value
	shorten := func(name string, length int) string { return name[:min(len(name), length)] }
	label, _, _ := strings.Cut(kind.Package.Group, ".")
	withGroup := project.PackageName(label + kind.Name)
	for attempt := 0; ; attempt++ {
		var name string
		switch attempt {
		case 0:
			name = shorten(project.PackageName(kind.Name), longest)
		case 1:
			name = shorten(withGroup, longest+1)
		default:
			name = shorten(withGroup, longest) + strconv.Itoa(attempt)
		}
		if dir := path.Join(parent, name); !isTaken(name, dir) {
			return dir
		}
	}
}

type skeletonView struct {
	*emit.Scope
	*model.Kind
	Package, Spelling string
	Status, Ready     bool
	Stalled           bool
	// Manifest is a Go string that holds an object. CRD is relative to the package.
	Manifest, CRD string
	// Offline, Server and Creates say whether the harness knows the kind, a server has it, and that accepts the object.
	Offline, Server, Creates bool
}

// Klog returns the function that finds a context's logger.
func (v *skeletonView) Klog() string { return v.RefAs("klog", "k8s.io/klog/v2", "FromContext") }

func (r Skeletons) view(kind *model.Kind, spelling, dir string) *skeletonView {
	example := r.exampleOf(kind)
	builtin := strings.HasPrefix(kind.Package.PkgPath, model.BuiltinModule)
	v := &skeletonView{
		Kind: kind, Package: path.Base(dir), Spelling: spelling,
		// The status of a built-in kind or a dependency's is another controller's to write.
		Status:  kind.Package.Local && kind.Status() != nil,
		Ready:   example.takesReady && kind.HasConditions(),
		Stalled: example.takesStalled,
		Offline: builtin || example.served,
		Server:  builtin && len(kind.Package.Version) == len("v1") || example.served,
		Creates: example.valid,
	}
	if example.crd != "" {
		v.CRD = strings.Repeat("../", strings.Count(dir, "/")+1) + example.crd
	}
	manifest := "\n" + string(example.manifest)
	if example.manifest == nil {
		manifest += "apiVersion: " + kind.Package.APIVersion() + "\nkind: " + kind.Kind + "\nmetadata:\n  name: sample\n"
	}
	v.Manifest = strconv.Quote(manifest)
	if strconv.CanBackquote(strings.ReplaceAll(manifest, "\n", "")) {
		v.Manifest = "`" + manifest + "`"
	}
	return v
}

// example is what a skeleton's test knows about its kind's CRD. It is the zero value if the test cannot find one.
type example struct {
	served bool
	// manifest is an object of the kind, or nil. valid is true if the server accepts it.
	manifest []byte
	valid    bool
	// takesReady is true if the server accepts a status that holds only the runtime's condition.
	takesReady bool
	// takesStalled is true if it accepts the condition Stalled beside that.
	takesStalled bool
	// crd is the file to install, relative to the project's root, if the harness does not find it by itself.
	crd string
}

func (r Skeletons) exampleOf(kind *model.Kind) example {
	crd, version := r.Samples.Definition(kind)
	if version == nil {
		return example{}
	}
	e := example{
		served:       true,
		takesReady:   sample.TakesConditions(version, "Ready"),
		takesStalled: sample.TakesConditions(version, "Ready", marker.StalledCondition),
	}
	for _, input := range r.FromArguments.CRDs {
		name := r.Paths.Rel(input.Pos().Filename)
		if input.CustomResourceDefinition != crd || project.Within(name, r.Paths.Layout.CRD) {
			continue
		}
		if !slices.Contains(r.FromArguments.InputFiles, name) {
			return example{} // it came from the standard input
		}
		e.crd = name
	}
	if made := r.Samples.Of(kind); !made.Doubtful {
		e.manifest, e.valid = made.Manifest, made.Valid
	}
	return e
}
