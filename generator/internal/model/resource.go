package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Resource is a kind in all its versions. They share their names, their scope and one CRD.
type Resource struct {
	Plural, Singular string
	Namespaced       bool
	// Versions are sorted by name.
	Versions []*Kind
	// Storage is the version that its generated CRD stores: the first that is marked so, or else the first. It is nil
	// if no CRD is generated.
	Storage *Kind
}

// GroupKind returns the name that all versions share.
func (r *Resource) GroupKind() project.GroupKind {
	return project.GroupKind{Group: r.Versions[0].Package.Group, Kind: r.Versions[0].Kind}
}

// CRDName returns the name that the resource's CRD has.
func (r *Resource) CRDName() string { return r.Plural + "." + r.GroupKind().Group }

// InCRD returns the versions that ctrlgen writes into a CRD.
func (r *Resource) InCRD() []*Kind {
	return slices.DeleteFunc(slices.Clone(r.Versions), func(kind *Kind) bool { return !kind.HasCRD() })
}

// joinVersions gives each kind its resource, and returns those.
func (b builder) joinVersions(kinds []*Kind) []*Resource {
	versions := map[project.GroupKind][]*Kind{}
	for _, kind := range kinds {
		key := project.GroupKind{Group: kind.Package.Group, Kind: kind.Kind}
		versions[key] = append(versions[key], kind)
	}
	var resources []*Resource
	for _, kinds := range versions {
		resources = append(resources, b.newResource(kinds))
	}
	slices.SortFunc(resources, func(a, b *Resource) int {
		return cmp.Or(strings.Compare(a.CRDName(), b.CRDName()), strings.Compare(a.GroupKind().Kind, b.GroupKind().Kind))
	})
	return resources
}

// newResource takes the plural and the scope from whichever version declares them.
func (b builder) newResource(versions []*Kind) *Resource {
	var plural, singular, scope fact
	for _, kind := range versions {
		b.agree("the plural of "+kind.Name, &plural, kind.plural)
		b.agree("the singular of "+kind.Name, &singular, kind.singular)
		b.agree("the scope of "+kind.Name, &scope, kind.scope)
	}
	if !plural.pos.IsValid() {
		plural.value = b.guessPlural(versions)
	}
	r := &Resource{
		Plural:     plural.value,
		Singular:   cmp.Or(singular.value, strings.ToLower(versions[0].Kind)),
		Namespaced: scope.value != "Cluster",
		Versions:   versions,
	}
	slices.SortStableFunc(r.Versions, func(a, b *Kind) int { return strings.Compare(a.Package.Version, b.Package.Version) })
	for _, kind := range r.Versions {
		kind.Resource = r
		if kind.HasCRD() && (r.Storage == nil || kind.MarkedStorage && !r.Storage.MarkedStorage) {
			r.Storage = kind
		}
	}
	return r
}

// guessPlural follows the tool whose dialect the kind uses. Where it uses both, controller-gen's guess is the one that
// clusters have installed.
func (b builder) guessPlural(versions []*Kind) string {
	name := versions[0].Kind
	clientGen := namer.NewAllLowercasePluralNamer(PluralExceptions()).Name(&gengotypes.Type{Name: gengotypes.Name{Name: name}})
	controllerGen := strings.ToLower(flect.Pluralize(name))
	for _, kind := range versions {
		if len(kind.clientTags) > 0 && !usesKubebuilder(kind.Decl) {
			continue
		}
		if len(kind.clientTags) > 0 && clientGen != controllerGen && kind.Package.Local {
			b.diags.Warnf(b.program.Position(kind.Pos()), "the plural of %s is taken to be %q, where client-gen would guess %q", name, controllerGen, clientGen).
				Fix("declare it with `// +kubebuilder:resource:path=%s`", controllerGen)
		}
		return controllerGen
	}
	return clientGen
}

// PluralExceptions are the plurals that upstream's generators are told of.
func PluralExceptions() map[string]string {
	return map[string]string{"Endpoints": "Endpoints"}
}
