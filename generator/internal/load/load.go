// Package load type-checks API packages once, for every output.
//
// Only the type declarations that the inputs can reach are checked, and no function body is. That is what makes a run
// fast, and it is why code that calls a method not generated yet does no harm.
package load

import (
	"context"
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/input"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// MetaV1 is the import path of TypeMeta and ObjectMeta.
const MetaV1 = "k8s.io/apimachinery/pkg/apis/meta/v1"

// Request says what to load.
type Request struct {
	Project *project.Project
	Module  *gomod.Module
	Source  *source.Tree
	Inputs  input.Set
	// Referenced are the import paths of the packages whose kinds controllers name.
	Referenced []string
	// Outside are those of the project's API packages that are no inputs. The module need not have what they import.
	Outside []string
}

// patterns returns the inputs as import paths, which may hold the wildcard "...".
func (r Request) patterns() []string {
	var patterns []string
	for _, dependency := range r.Inputs.Dependencies {
		patterns = append(patterns, dependency.Value)
	}
	for _, dir := range r.Inputs.Dirs {
		patterns = append(patterns, r.Project.Import(dir))
	}
	return patterns
}

// Program is a set of loaded packages.
type Program struct {
	Fset *token.FileSet
	// Inputs and Referenced are sorted by import path, and have no package in common.
	Inputs, Referenced []*Package
	// Missing are the packages that were asked for, or that a type needs, and that the go command cannot find.
	Missing []Missing

	request  Request
	packages map[*loader.Package]*Package
	decls    map[*types.TypeName]*TypeDecl
	fields   map[token.Pos]fieldSyntax
	// constants are those that markers name, by the marker's position.
	constants map[token.Pos]Constant
	// tooLarge is the type for whose sake nothing was type-checked, or nil.
	tooLarge *TypeDecl
}

type fieldSyntax struct {
	*ast.Field
	decl *TypeDecl
}

// Missing is a package that cannot be loaded.
type Missing struct {
	Path string
	// Pos is the import that needs the package. It is zero for a package of the request.
	Pos    diag.Position
	Reason string
}

// Package is a parsed package. It embeds controller-tools' view of it, filled in, so that both share one load.
type Package struct {
	*loader.Package
	// Local is true for a package of the project, which may be written to.
	Local bool
	// Decls are the package's types, in source order. Only those that an input reaches have an Obj.
	Decls []*TypeDecl
	// Markers stand outside any declaration.
	Markers marker.List
	// SyntaxErrors make the rest unreliable.
	SyntaxErrors []diag.Diagnostic

	parseOnce sync.Once
	byName    map[string]*TypeDecl
	symbols   map[string]Symbol
	methods   map[string][]*ast.FuncDecl
	needs     []*Package
	checked   bool
}

// TypeDecl is a type declaration.
type TypeDecl struct {
	Name    string
	Package *Package
	File    *source.Syntax
	Spec    *ast.TypeSpec
	Obj     *types.TypeName
	// Doc is the text of the doc comment, line by line.
	Doc []string
	// Comment is the doc comment itself, or nil.
	Comment *ast.CommentGroup
	// Markers are those of the doc comment and of the comment block above that.
	Markers marker.List
	// Errors are the type errors inside the declaration.
	Errors []types.Error
	// Missing are the packages that it needs and that cannot be loaded.
	Missing []Missing

	needed bool
}

// attempt runs the go command once and type-checks what the request reaches.
func attempt(ctx context.Context, request Request) (*Program, error) {
	p := &Program{
		Fset:     request.Source.Fset,
		request:  request,
		packages: map[*loader.Package]*Package{},
		decls:    map[*types.TypeName]*TypeDecl{},
		fields:   map[token.Pos]fieldSyntax{},

		constants: map[token.Pos]Constant{},
	}
	patterns := slices.Concat(request.patterns(), request.Referenced, request.Outside)
	if len(patterns) == 0 {
		return p, nil
	}
	overlay := request.Source.Overlay()
	module := request.Module
	maps.Copy(overlay, module.Staged())
	flags := module.BuildFlags()
	if len(request.Project.Modules) > 0 {
		flags = append(flags, "-mod=readonly") // a vendor folder has only a copy of a nested module
	}
	roots, err := loader.LoadRootsWithConfig(&packages.Config{
		Context: ctx,
		Dir:     request.Project.Root,
		Env:     module.Env(),
		Fset:    p.Fset,
		Overlay: overlay,
		// These undo two of controller-tools' choices. Its build tag would hide dependencies' deep copy methods,
		// and listing compiled files would run cgo and hash every file of the import graph.
		BuildFlags: append([]string{"-tags=" + module.Tags(), "-compiled=false"}, flags...),
	}, patterns...)
	if err != nil {
		if _, goSays, found := strings.Cut(err.Error(), "stderr: "); found {
			err = errors.New(strings.TrimSpace(goSays))
		}
		return nil, err
	}
	slices.SortFunc(roots, func(a, b *loader.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })

	isInput := matcher(request.patterns())
	for _, root := range roots {
		switch pkg := p.pkg(root); {
		case len(root.GoFiles) == 0:
			p.miss(root, token.NoPos)
		case isInput(root.PkgPath):
			p.Inputs = append(p.Inputs, pkg)
		default:
			p.Referenced = append(p.Referenced, pkg)
		}
	}
	all := slices.Concat(p.Inputs, p.Referenced)
	p.parseAll(all)
	p.parseAll(p.namedByTypes(all))
	for _, pkg := range all {
		for _, decl := range pkg.Decls {
			p.need(decl)
		}
	}
	p.tooLarge = p.oversized()
	if p.tooLarge != nil {
		return p, nil
	}
	for _, pkg := range all {
		p.check(pkg)
	}
	p.resolveConstants()
	return p, nil
}

// Source returns the files from which the program was loaded.
func (p *Program) Source() *source.Tree { return p.request.Source }

// Position locates a node.
func (p *Program) Position(pos token.Pos) diag.Position { return p.Fset.Position(pos) }

// Decl returns the declaration of a named type, or nil for a predeclared one.
func (p *Program) Decl(obj *types.TypeName) *TypeDecl { return p.decls[obj] }

// ExcludesAPI reports whether a package of the project has API markers in a file that this build leaves out.
func (p *Program) ExcludesAPI(pkg *Package) bool {
	files := p.request.Source.In(p.request.Project.Rel(pkg.Dir))
	return slices.ContainsFunc(files, func(file *source.File) bool { return file.Build() == source.Excluded && file.IsAPI() })
}

// FromCRD reports whether ctrlgen made a type from CRD YAML.
func (p *Program) FromCRD(decl *TypeDecl) bool {
	return filepath.Base(p.Fset.File(decl.Spec.Pos()).Name()) == project.TypesFile
}

// Field returns the syntax of a struct's field, or nil.
func (p *Program) Field(v *types.Var) *ast.Field { return p.fields[v.Origin().Pos()].Field }

// FieldMarkers returns the markers of a struct's field.
func (p *Program) FieldMarkers(v *types.Var) marker.List {
	field, ok := p.fields[v.Origin().Pos()]
	if !ok {
		return nil
	}
	return field.decl.File.FieldMarkers(field.Field)
}

// Owner returns the declaration that holds a struct's field, or nil.
func (p *Program) Owner(v *types.Var) *TypeDecl { return p.fields[v.Origin().Pos()].decl }

// Packages returns every package that was parsed, sorted by import path.
func (p *Program) Packages() []*Package {
	var all []*Package
	for _, pkg := range p.packages {
		if pkg.Syntax != nil {
			all = append(all, pkg)
		}
	}
	slices.SortFunc(all, func(a, b *Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	return all
}

// Decl returns the named type's declaration, or nil.
func (pkg *Package) Decl(name string) *TypeDecl { return pkg.byName[name] }

// Method returns the syntax of a method that the type declares itself, or nil.
func (d *TypeDecl) Method(name string) *ast.FuncDecl {
	for _, method := range d.Package.methods[d.Name] {
		if method.Name.Name == name {
			return method
		}
	}
	return nil
}

// Describe names the field of the declaration that holds pos, or else the type.
func (d *TypeDecl) Describe(pos token.Pos) string {
	if s, ok := d.Spec.Type.(*ast.StructType); ok {
		for _, f := range s.Fields.List {
			if f.Pos() <= pos && pos < f.End() {
				name := source.FirstName(embeddedName(f.Type))
				if len(f.Names) > 0 {
					name = f.Names[0].Name
				}
				return "field " + d.Name + "." + name
			}
		}
	}
	return "type " + d.Name
}

func (p *Program) pkg(raw *loader.Package) *Package {
	if p.packages[raw] == nil {
		p.packages[raw] = &Package{Package: raw}
	}
	return p.packages[raw]
}

func (p *Program) miss(raw *loader.Package, importedAt token.Pos) Missing {
	m := Missing{Path: raw.ID, Pos: p.Position(importedAt), Reason: "it has no Go files"}
	if len(raw.Errors) > 0 {
		m.Reason = raw.Errors[0].Msg
	}
	if !slices.Contains(p.Missing, m) {
		p.Missing = append(p.Missing, m)
	}
	return m
}

// matcher matches import paths against patterns as the go command does.
func matcher(patterns []string) func(path string) bool {
	exact := map[string]bool{}
	var wild []*regexp.Regexp
	for _, pattern := range patterns {
		exact[strings.TrimSuffix(pattern, "/...")] = true
		if strings.Contains(pattern, "...") {
			wild = append(wild, regexp.MustCompile("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\.\.\.`, ".*")+"$"))
		}
	}
	return func(path string) bool {
		return exact[path] || slices.ContainsFunc(wild, func(re *regexp.Regexp) bool { return re.MatchString(path) })
	}
}
