package markercheck

import (
	"go/ast"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Use is what a run makes of the project's source. Whether a sound marker has the effect that it asks for depends on it.
type Use struct {
	Source *source.Tree
	// Inputs are the folders of the input packages, relative to the root.
	Inputs []string
	// Types are the declarations that the kinds are built from.
	Types map[*ast.TypeSpec]bool
	// Writes reports whether the run writes an output.
	Writes  func(output string) bool
	Ignored []config.Text
	// MarkedClients is true if only the kinds that markers ask for get clients.
	MarkedClients bool
}

// CheckEffect warns of the markers and build constraints that the run does not honour.
func CheckEffect(use Use, diags *diag.List) {
	c := effectChecker{use, diags}
	for _, file := range use.Source.Files() {
		isInput := slices.Contains(use.Inputs, file.Dir())
		switch {
		case file.Author != project.User:
		case file.Build() != source.Built:
			if isInput {
				c.checkLeftOut(file)
			}
		default:
			if isInput {
				c.checkSwitches(file)
				c.checkConstraint(file)
			}
			if use.Writes("crd") && file.MayHoldMarkers() {
				c.checkRules(file.Syntax())
			}
		}
	}
}

type effectChecker struct {
	Use
	diags *diag.List
}

func (c effectChecker) warnf(m marker.Marker, format string, args ...any) *diag.Diagnostic {
	diags := c.diags
	if isIgnored(m.Text, c.Ignored) {
		diags = diags.Detached()
	}
	pos := c.Source.Fset.Position(m.Pos)
	return diags.Warnf(pos, format, args...).UnlessErrorAt(pos)
}

// checkSwitches finds the markers that turn off, or move, what ctrlgen writes all the same.
func (c effectChecker) checkSwitches(file *source.File) {
	const applyConfigurations = "applyconfiguration"
	for _, comment := range file.Syntax().Comments {
		for _, m := range comment.Markers {
			switch name, off := m.Name(), m.Value() == "false"; {
			case disablesCode(comment.Group), name == "kubebuilder:ac:generate" && c.MarkedClients:
			case name == "k8s:register-gen" && off && c.Writes("register") && !c.registersItself(file.Dir()):
				c.warnf(m, "+%s=false has no effect: ctrlgen writes the symbols of registration that the package lacks", name).
					Fix("declare AddToScheme, Resource and SchemeGroupVersion yourself, or remove the marker")
			case (name == "k8s:applyconfiguration-gen" || name == "kubebuilder:ac:generate") && off && c.Writes(applyConfigurations):
				c.warnf(m, "+%s=false has no effect: ctrlgen writes apply configurations for every kind or for none", name).
					Fix("remove the marker, or put `skip: [%s]` into %s", applyConfigurations, config.FileName)
			case name == "kubebuilder:ac:output:package" && c.Writes(applyConfigurations):
				c.warnf(m, "+%s has no effect: the apply configurations of all packages go into one folder", name).
					Fix("remove the marker; paths.%s in %s names the folder", applyConfigurations, config.FileName)
			}
		}
	}
}

func (c effectChecker) registersItself(dir string) bool {
	pkg := c.Source.Without(project.File.IsRegister).Package(dir)
	return pkg.Declares("AddToScheme") && pkg.Declares("Resource") && pkg.Declares("SchemeGroupVersion")
}

// checkRules finds the rules that do not reach the CRD, in the types that one is made from.
func (c effectChecker) checkRules(file *source.Syntax) {
	for _, spec := range file.Types() {
		if !c.Types[spec] {
			continue
		}
		c.checkInert(file.TypeMarkers(spec), marker.Type)
		for node := range ast.Preorder(spec) {
			if field, ok := node.(*ast.Field); ok {
				c.checkInert(file.FieldMarkers(field), marker.Field)
			}
		}
	}
}

func (c effectChecker) checkInert(markers marker.List, place marker.Target) {
	for _, m := range markers {
		inert, ok := marker.AsInert(m.Text, place)
		if !ok || inert.CoveredBy(markers, place) {
			continue
		}
		warning := c.warnf(m, "+%s has no effect on the CRD", inert.Name)
		switch {
		case inert.Instead == "":
			warning.Fix("check its spelling, or replace it with a rule in +kubebuilder:validation:XValidation;\n"+
				"if it is only for another tool, add it to ignoreMarkers in %s", config.FileName)
		case marker.Lookup(inert.Instead) == nil || marker.Lookup(inert.Instead).Targets.Has(place):
			warning.Fix("add %s, which the API server will then apply", inert.Instead)
		case place == marker.Type:
			warning.Fix("put %s above each field of that type", inert.Instead)
		default:
			warning.Fix("put %s above the field's type", inert.Instead)
		}
	}
}
