package model

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// ClientChoices is what a package's markers ask of the client outputs.
type ClientChoices struct {
	// None, NoListers and NoInformers are true if the package does without any of them, or without some.
	None, NoListers, NoInformers bool
	// Empty is true if the package has no kinds, and the clientset has its version all the same.
	Empty bool
	// OpenAPINames are the names under which an OpenAPI document knows the package.
	OpenAPINames []string
}

func readClientChoices(markers marker.List) ClientChoices {
	off := func(name string) bool {
		on, set := markers.Switch(name)
		return set && !on
	}
	choices := ClientChoices{None: off("k8s:client-gen"), NoListers: off("k8s:lister-gen"), NoInformers: off("k8s:informer-gen")}
	for _, m := range markers.Named("k8s:openapi-model-package") {
		choices.OpenAPINames = append(choices.OpenAPINames, m.Value())
	}
	return choices
}

// HasClients reports whether the client outputs cover a package.
func (api *API) HasClients(pkg *Package) bool {
	return slices.Contains(api.Packages, pkg) && pkg.isInClients() && !pkg.Clients.None
}

func (p *Package) isInClients() bool {
	return len(p.ClientKinds()) > 0 || p.Clients.Empty && p.Versioned
}

// ClientKinds returns the kinds that the client outputs are for, if they cover the package.
func (p *Package) ClientKinds() []*Kind {
	return slices.DeleteFunc(slices.Clone(p.Kinds), func(kind *Kind) bool { return kind.NoClient })
}
