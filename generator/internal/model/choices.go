package model

import (
	"go/token"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Choices are the settings that shape the API.
type Choices struct {
	Paths  project.Paths
	Config config.Config
	// NoClients is true if the project skips all client outputs, and OnlyApply if it skips all but apply configurations.
	NoClients, OnlyApply bool
}

// choose decides which outputs a kind does without.
func (b builder) choose(kind *Kind) {
	pkg, settings := kind.Package, b.choices.Config
	kind.NoCRD = config.NamesKind(settings.CRD.Skip, pkg.Group, kind.Kind)
	switch {
	case settings.Clients.Kinds.Value == config.ClientsForMarked && !kind.AsksForClient():
		kind.NoClient = true
	case pkg.Local && !config.Covers(settings.Clients.From, b.choices.Paths.Rel(pkg.Dir)):
		kind.NoClient = true
	case kind.mayLackList() && pkg.Decl(kind.Name+"List") == nil:
		kind.NoClient = true
		if pkg.Local && !b.choices.NoClients {
			b.diags.Warnf(b.program.Position(kind.Pos()), "the kind %s has no list type, so it gets no client", kind.Name).
				Fix("%s", kind.ListRemedy())
		}
	}
}

// keepsEmptyClient is true of a version whose kinds are gone, and that keeps its place in the clientset by a +genclient
// on nothing. Upstream's script takes each package in which it finds that line.
func (b builder) keepsEmptyClient(pkg *Package) bool {
	settings := b.choices.Config.Clients
	return settings.Kinds.Value == config.ClientsForMarked && len(pkg.Kinds) == 0 && pkg.Markers.On("genclient") &&
		pkg.Local && config.Covers(settings.From, b.choices.Paths.Rel(pkg.Dir))
}

// AsksForClient reports whether one of upstream's generators writes a client or an apply configuration for the kind.
func (k *Kind) AsksForClient() bool {
	const applyConfiguration = "kubebuilder:ac:generate"
	wants, says := k.Decl.Markers.Switch(applyConfiguration)
	if !says {
		wants = len(k.Decl.Markers.Under("kubebuilder:resource")) > 0
	}
	return k.Decl.Markers.On("genclient") || wants && k.Package.Markers.On(applyConfiguration)
}

// mayLackList is false if a marker asks for something that lists the kind.
func (k *Kind) mayLackList() bool { return !k.Decl.Markers.On("genclient", "ctrlgen:controller") }

// inertf reports a marker that no generator acts on, and that is likely to be a mistake.
func (b builder) inertf(pos token.Pos, format string, args ...any) *diag.Diagnostic {
	if b.choices.Config.UnknownMarkers.Value == config.WarnOfUnknown {
		return b.diags.Warnf(b.program.Position(pos), format, args...)
	}
	return b.errorf(pos, format, args...)
}
