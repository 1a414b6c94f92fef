// Package crdtypes turns CustomResourceDefinitions into Go API packages in memory. The packages carry the markers
// of hand-written ones, so the later stages treat both alike.
//
// Each schema becomes a tree of shapes, the shapes that need a declaration get their names, and templates render them.
package crdtypes

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Options says where the packages go and how they are tuned.
type Options struct {
	// Dir is the folder above the groups, relative to the project's root, with forward slashes. The default is "api".
	Dir string
	// Config is the crds section of ctrlgen.yaml.
	Config config.CRDs
	// Declared, if set, returns the names that the user's own files declare in a package's folder.
	Declared func(dir string) map[string]diag.Position
}

// Package is the Go for one version of one group.
type Package struct {
	// Dir is relative to the project's root, with forward slashes.
	Dir            string
	Group, Version string
	// Mapped are the existing types that ctrlgen.yaml asks for. Only loading the package shows whether they exist.
	Mapped []Mapped
	// Files maps root-relative paths to formatted Go, without a header.
	Files map[string][]byte
}

// Mapped is an existing Go type with the setting that names it.
type Mapped struct {
	Package, Name string
	Setting       config.Text
}

// Generate returns a package for each served version, sorted by folder. It returns nil after reporting an error.
func Generate(crds []*crdread.CRD, opts Options, diags *diag.List) []Package {
	kinds := selectKinds(crds, opts.Config, diags)
	overrides := resolveOverrides(crds, opts.Config.Overrides, diags)
	packages := layOut(kinds, cmp.Or(opts.Dir, "api"), opts.Config.Groups, diags)
	var constants []displaced
	for _, p := range packages {
		for _, k := range p.kinds {
			b := builder{kind: k, overrides: overrides, diags: diags}
			k.root = b.root()
			p.mapped = append(p.mapped, b.mapped...)
		}
		if opts.Declared != nil {
			p.handWritten = opts.Declared(p.dir)
		}
		constants = append(constants, p.declare(diags)...)
	}
	warnOfDisplaced(constants, diags)
	overrides.reportUnused(kinds, diags)
	if diags.Failed() {
		return nil
	}

	out := make([]Package, len(packages))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range packages {
		out[i] = Package{Dir: p.dir, Group: p.group, Version: p.version, Mapped: p.mapped}
		group.Go(diag.Guard(func() (err error) {
			out[i].Files, err = p.render()
			return err
		}))
	}
	if err := group.Wait(); err != nil {
		diags.Errorf(diag.Position{}, "%v", err).Fix("this is a fault in ctrlgen: please report it with the CRD")
		return nil
	}
	slices.SortFunc(out, func(a, b Package) int { return strings.Compare(a.Dir, b.Dir) })
	return out
}

// apiPackage is a package on its way from schemas to source.
type apiPackage struct {
	dir            string
	group, version string
	kinds          []*kind
	mapped         []Mapped
	handWritten    map[string]diag.Position
}

func (p *apiPackage) name() string { return path.Base(p.dir) }
