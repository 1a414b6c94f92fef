package model

import (
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// Conversion is how the versions of a resource differ from its hub.
type Conversion struct {
	marker.Conversion
	Hub    *Kind
	Spokes []Spoke
}

// Spoke is a version other than the hub.
type Spoke struct {
	*Kind
	// ByHand is true if its methods ConvertTo and ConvertFrom convert it. Then it has no Differences.
	ByHand      bool
	Differences []Difference
}

// Difference is a field that is not the same in a spoke and in the hub.
type Difference struct {
	// One of Own and Hub is zero if only the other version has the field.
	Own, Hub Place
	// ToHub and FromHub convert its value, if that has another shape.
	ToHub, FromHub Func
	// Items are the differences within each item of a list or a map.
	Items []Difference
}

// Place is where a version has a field.
type Place struct {
	// Path starts at the object, or with ItemKey at the item that it lies in.
	Path []string
	// Schema is JSON. It is empty unless a value of the field may have to be kept.
	Schema string
	// Keys are those of a list with Items.
	Keys []string
	// Type is the field's without its pointer. It is set if functions convert it.
	Type types.Type
}

// ItemKey stands for an item of a list or a map in a path.
const ItemKey = "[]"

// Func is a function of an API package. It is zero if there is none.
type Func struct{ ImportPath, Name string }

// NeedsWebhook is false if the API server can convert by itself, since all versions are alike.
func (c *Conversion) NeedsWebhook() bool {
	return slices.ContainsFunc(c.Spokes, func(s Spoke) bool { return s.ByHand || len(s.Differences) > 0 })
}

// Permissions returns what a migration needs. Those of the certificate are the deployment's.
func (c *Conversion) Permissions() []Permission {
	if !c.Migrate {
		return nil
	}
	permissions := []Permission{
		allow(c.Hub.Package.Group, c.Hub.Plural, "get", "list", "patch"),
		c.allowOnCRD("", "patch"),
		c.allowOnCRD("/status", "patch"),
	}
	if c.Hub.Namespaced {
		for i := range permissions {
			permissions[i].Reach = ReachAllOrNone
		}
	}
	return append(permissions, c.allowOnCRD("", "get"))
}

func (c *Conversion) allowOnCRD(subresource string, verbs ...string) Permission {
	p := allow("apiextensions.k8s.io", "customresourcedefinitions"+subresource, verbs...)
	p.ResourceNames = []string{c.Hub.CRDName()}
	return p
}

// Conversions are those of several resources.
type Conversions []*Conversion

// Conversions returns those that the manager has work with.
func (crds CRDs) Conversions() Conversions {
	var all Conversions
	for _, crd := range crds.All {
		if c := crd.Conversion; c != nil && (c.NeedsWebhook() || c.Migrate) {
			all = append(all, c)
		}
	}
	return all
}

// Served returns those that need the webhook.
func (all Conversions) Served() Conversions {
	return slices.DeleteFunc(slices.Clone(all), func(c *Conversion) bool { return !c.NeedsWebhook() })
}

// Covers reports whether one of them converts a kind.
func (all Conversions) Covers(kind *Kind) bool {
	return slices.ContainsFunc(all, func(c *Conversion) bool { return c.Hub.GroupKind() == kind.GroupKind() })
}

// Service leads the API server to the manager's webhooks. It is named as on a cluster.
type Service struct{ Name, Namespace string }

// IsHub reports whether a marker has the kind's other versions convert through this one.
func (k *Kind) IsHub() bool { return len(k.Decl.Markers.Under(marker.ConversionName)) > 0 }

// HasHub reports whether any kind is one.
func (api *API) HasHub() bool {
	return slices.ContainsFunc(slices.Concat(api.Kinds(), api.OtherVersions), (*Kind).IsHub)
}
