package generator

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/markercheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// markerCheck runs beside the loader. Its findings are kept apart until then, so that they stop no stage that can find more.
type markerCheck struct {
	running  sync.WaitGroup
	found    diag.List
	nearMiss diag.Position
	err      error
}

func (r *run) startMarkerCheck(context.Context) error {
	check, proj := &markerCheck{found: diag.List{Dir: r.diags.Dir}}, *r.proj
	proj.Sources = slices.Clone(proj.Sources)
	check.running.Go(func() {
		defer recovered(&check.err)
		check.nearMiss = markercheck.Check(&proj, catalog(), &check.found)
	})
	r.markers = check
	return nil
}

// finishMarkerCheck reports the findings, but for those in API packages that this run has no use for. It may be called again.
func (r *run) finishMarkerCheck() {
	if r.markers == nil {
		return
	}
	r.markers.running.Wait()
	if err := r.markers.err; err != nil {
		r.diags.Errorf(diag.Position{}, "%v", err)
	}
	unused := map[string]bool{}
	for _, dir := range r.proj.APIDirs() {
		unused[r.proj.Abs(dir)] = !slices.Contains(r.inputs.dirs, dir)
	}
	if r.program != nil {
		for _, pkg := range r.program.Packages() {
			if len(r.referenced) > 0 || !slices.Contains(r.outside, pkg.PkgPath) {
				delete(unused, pkg.Dir)
			}
		}
	}
	if r.api != nil {
		var roots []*load.TypeDecl
		for _, kind := range slices.Concat(r.api.Kinds(), r.api.OtherVersions) {
			roots = append(roots, kind.Decl)
		}
		for _, decl := range model.Reachable(r.program, roots) {
			delete(unused, decl.Package.Dir)
		}
	}
	r.diags.Take(&r.markers.found, func(d *diag.Diagnostic) bool { return !unused[filepath.Dir(d.Pos.Filename)] })
}

// openModule reports a Go version, a client-go version or a workspace that the outputs would not build in.
func (r *run) openModule(ctx context.Context) (err error) {
	if r.module, err = gomod.Open(ctx, r.proj.ModuleDir, gomod.Environment{WorkDir: r.opts.Dir, Vars: r.opts.goVars}); err != nil {
		if gomod.ExplainFailure(r.proj.ModuleDir, err, r.diags) {
			return nil
		}
		return err
	}
	r.module.Check(ctx, r.selected.has(outputApplyConfiguration, outputClientset, outputListers, outputInformers), r.diags)
	return nil
}

// reportNoKind points at whatever comes nearest to being a kind.
func (r *run) reportNoKind() {
	switch lookalike, name := r.findLookalike(); {
	case r.markers.nearMiss.IsValid():
		r.diags.Errorf(r.markers.nearMiss, "no kind found, and this marker comes nearest to making one").Fix("%s", model.KindRemedy)
	case r.diags.Failed():
	case lookalike.IsValid() && r.api.NearMiss == nil && slices.Contains(r.proj.APIDirs(), path.Dir(r.proj.Rel(lookalike.Filename))):
		r.diags.Errorf(lookalike, "no kind found in the inputs, though %s looks like one", name).
			Fix("name its package as an input, and see that no build constraint or +kubebuilder:skip hides it")
	case lookalike.IsValid():
		r.diags.Errorf(lookalike, "no kind found: %s looks like one, but no marker says so", name).Fix("%s", model.KindRemedy)
	default:
		var pos diag.Position
		if len(r.api.Packages) > 0 && len(r.api.Packages[0].Syntax) > 0 {
			pos = r.program.Position(r.api.Packages[0].Syntax[0].Package)
		}
		r.diags.Errorf(pos, "no kind found").
			Fix("put `// +kubebuilder:object:root=true` or `// +genclient` above a type that embeds TypeMeta and ObjectMeta,\n" +
				"or name a package or a CRD file as input")
	}
}

// findLookalike returns a struct that embeds ObjectMeta: the model's near miss, or else one in any file of the project.
func (r *run) findLookalike() (diag.Position, string) {
	if decl := r.api.NearMiss; decl != nil {
		return r.program.Position(decl.Spec.Name.Pos()), decl.Name
	}
	for _, s := range r.proj.Sources {
		content, err := os.ReadFile(r.proj.Abs(s.Path))
		if err != nil || s.Author != project.User || !strings.Contains(string(content), "ObjectMeta") {
			continue
		}
		fset := token.NewFileSet()
		file, _ := parser.ParseFile(fset, r.proj.Abs(s.Path), content, parser.SkipObjectResolution) // what parses is enough
		for n := range ast.Preorder(file) {
			if spec, ok := n.(*ast.TypeSpec); ok && embedsObjectMeta(spec) {
				return fset.Position(spec.Name.Pos()), spec.Name.Name
			}
		}
	}
	return diag.Position{}, ""
}

func embedsObjectMeta(spec *ast.TypeSpec) bool {
	s, ok := spec.Type.(*ast.StructType)
	return ok && slices.ContainsFunc(s.Fields.List, func(f *ast.Field) bool {
		selector, ok := f.Type.(*ast.SelectorExpr)
		return ok && len(f.Names) == 0 && selector.Sel.Name == "ObjectMeta"
	})
}
