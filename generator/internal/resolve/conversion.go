package resolve

import (
	"cmp"
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// placeConverter gives the manager the package that declares all conversions.
func (r *Resolver) placeConverter(m *model.Manager, conversions model.Conversions, controllers []*model.Controller) {
	r.checkAllHubsAreRead()
	if len(conversions) == 0 {
		return
	}
	pkg := r.tree.Package(r.proj.Layout.Converter())
	m.Converter, m.ConverterName = pkg, cmp.Or(pkg.Name, path.Base(pkg.Dir))
	for _, symbol := range []string{"Declare", "Setup"} {
		if pos, ok := pkg.Declared[symbol]; ok {
			r.diags.Errorf(pos, "the conversions, in %s, declare %s too", path.Join(pkg.Dir, project.ConverterFile), symbol).Fix("rename this one")
		}
	}
	m.ConverterVisible = map[string]bool{}
	for _, c := range controllers {
		m.ConverterVisible[c.Package.Dir] = canImport(c.Package, pkg)
	}
	for _, w := range m.Webhooks {
		m.ConverterVisible[w.Package.Dir] = canImport(w.Package, pkg)
	}
}

// checkAllHubsAreRead refuses a run that would take a conversion out of the manager, only because its kind is no input.
func (r *Resolver) checkAllHubsAreRead() {
	for _, pkg := range r.tree.APIDirs() {
		isRead := func(kind *model.Kind) bool { return r.proj.Rel(kind.Package.Dir) == pkg }
		for _, file := range r.tree.In(pkg) {
			if !file.Mentions("+" + marker.ConversionName) {
				continue
			}
			for _, spec := range file.Syntax().Types() {
				markers := file.Syntax().TypeMarkers(spec).Under(marker.ConversionName)
				isThis := func(kind *model.Kind) bool { return isRead(kind) && kind.Name == spec.Name.Name }
				if len(markers) > 0 && !r.faultyAPI && !slices.ContainsFunc(slices.Concat(r.api.Kinds(), r.api.OtherVersions), isThis) {
					r.diags.Errorf(r.tree.Fset.Position(markers[0].Pos), "the manager converts %s, which is not among this run's inputs", spec.Name.Name).
						Fix("name its package too, or give no inputs; or leave the manager alone with --only")
				}
			}
		}
	}
}
