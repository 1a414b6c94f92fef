package model

import (
	"strings"

	clientutil "k8s.io/code-generator/cmd/client-gen/generators/util"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// Scale describes a kind's scale subresource.
type Scale struct {
	// Spec, Status and Selector are the JSON keys that lead to the replicas and the selector. Selector may be nil.
	Spec, Status, Selector []string
	// Results holds, by verb, the type that the client's method returns, unless that is the kind itself.
	Results map[string]TypeName
}

// TypeName names a Go type that need not be loaded.
type TypeName struct{ PkgPath, Name string }

// Scale returns the kind's scale subresource, or nil if a server has none for it.
func (k *Kind) Scale() *Scale {
	scale := &Scale{Results: k.scaleResults()}
	for _, m := range k.Decl.Markers.Under("kubebuilder:subresource:scale") {
		entry := marker.Lookup(m.Text)
		if entry == nil {
			continue
		}
		parsed, _ := entry.Parse(m.Text) // the check of all markers reports a bad one
		if paths, ok := parsed.(crdmarkers.SubresourceScale); ok {
			scale.Spec, scale.Status = pathKeys(paths.SpecPath), pathKeys(paths.StatusPath)
			if paths.SelectorPath != nil && *paths.SelectorPath != "" {
				scale.Selector = pathKeys(*paths.SelectorPath)
			}
			return scale
		}
	}
	if k.HasCRD() || len(scale.Results) == 0 {
		return nil
	}
	// No marker describes the server of this kind, so it is taken to scale as the built-in ones do.
	scale.Spec, scale.Status = pathKeys(".spec.replicas"), pathKeys(".status.replicas")
	if scale.Results["get"] == (TypeName{BuiltinModule + "autoscaling/v1", "Scale"}) {
		scale.Selector = pathKeys(".spec.selector")
	}
	return scale
}

func (k *Kind) scaleResults() map[string]TypeName {
	results := map[string]TypeName{}
	tags, _ := clientutil.ParseClientGenTags(k.ClientTags()) // the model keeps only tags that parse
	for _, method := range tags.Extensions {
		if method.SubResourcePath != "scale" || method.ResultTypeOverride == "" {
			continue
		}
		name, pkgPath := method.Result()
		if pkgPath == "" {
			pkgPath = k.Package.PkgPath
		}
		results[method.VerbType] = TypeName{pkgPath, name}
	}
	return results
}

func pathKeys(path string) []string { return strings.Split(strings.TrimPrefix(path, "."), ".") }
