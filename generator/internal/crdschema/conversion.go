package crdschema

import (
	"bytes"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// addConversion works out the conversion that a marker asks for, and puts it into the CRD.
func (b *builder) addConversion(def *definition, descriptions string) {
	c := b.findHub(def.Kinds)
	if c == nil || def.broken {
		return
	}
	hubSchema := def.schemaOf(c.Hub)
	for _, kind := range def.Kinds {
		if kind == c.Hub {
			continue
		}
		if kind.StatusSubresource != c.Hub.StatusSubresource {
			b.errorf(kind.Pos(), "only one of the versions %s and %s of %s has a status subresource", kind.Package.Version, c.Hub.Package.Version, kind.Kind).
				Fix("put `// +kubebuilder:subresource:status` on both")
		}
		spoke := model.Spoke{Kind: kind, ByHand: b.convertsByHand(kind)}
		if !spoke.ByHand {
			spoke.Differences = b.compare(kind, c.Hub, def.schemaOf(kind), hubSchema)
		}
		c.Spokes = append(c.Spokes, spoke)
	}
	def.Conversion = c
	if !c.NeedsWebhook() {
		return
	}

	b.warnOfOtherWebhook(def)
	service := b.service()
	def.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"},
			ClientConfig: &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{
				Namespace: service.Namespace, Name: service.Name, Path: new(admission.ConvertPath(def.Name)), Port: new(int32(443)),
			}},
		},
	}
	if c.Hub.StatusSubresource && slices.ContainsFunc(c.Spokes, keepsStatus) {
		for _, kind := range def.Kinds {
			addStatusLeftovers(def.schemaOf(kind), descriptions)
		}
	}
}

func (def definition) schemaOf(kind *model.Kind) *props {
	return def.Spec.Versions[slices.Index(def.Kinds, kind)].Schema.OpenAPIV3Schema
}

// findHub returns a conversion with no spokes yet, or nil if no version has the marker.
func (b *builder) findHub(kinds []*model.Kind) *model.Conversion {
	var c *model.Conversion
	for _, kind := range kinds {
		for _, m := range kind.Decl.Markers.Under(marker.ConversionName) {
			args, ok := parseMarker[marker.Conversion](m)
			switch {
			case !ok:
			case c != nil:
				b.errorf(m.Pos, "%s has its hub at %s already", kind.Kind, b.show(c.Hub.Pos())).
					Fix("keep +%s on one version: the others convert through that", marker.ConversionName)
			default:
				c = &model.Conversion{Conversion: args, Hub: kind}
			}
		}
	}
	return c
}

// parseMarker leaves a fault to the check of all markers.
func parseMarker[Args any](m marker.Marker) (args Args, ok bool) {
	if entry := marker.Lookup(m.Text); entry != nil {
		parsed, _ := entry.Parse(m.Text)
		args, ok = parsed.(Args)
	}
	return args, ok
}

func (b *builder) convertsByHand(kind *model.Kind) bool {
	to, from := kind.Decl.Method("ConvertTo"), kind.Decl.Method("ConvertFrom")
	if (to == nil) != (from == nil) {
		b.errorf(kind.Pos(), "%s has only one of the methods ConvertTo and ConvertFrom", kind.Name).
			Fix("write the other, or remove this one and have the version converted by its fields")
	}
	return to != nil || from != nil
}

// warnOfOtherWebhook looks for a patch such as kubebuilder's, which would lead the calls past the manager's conversion.
func (b *builder) warnOfOtherWebhook(def *definition) {
	isOther := func(patch []byte) bool {
		return def.getsWebhookFrom(patch) && !bytes.Contains(patch, []byte(admission.ConvertPath(def.Name)))
	}
	if slices.ContainsFunc(b.patches, isOther) {
		b.warnf(def.Conversion.Hub.Pos(), "a patch gives %s another conversion webhook, which replaces the manager's", def.Name).
			Fix("delete that patch, and whatever has cert-manager inject into this CRD; or remove +%s to keep that webhook", marker.ConversionName)
	}
}

// keepsStatus reports whether a part of the status may be left over.
func keepsStatus(spoke model.Spoke) bool {
	return slices.ContainsFunc(spoke.Differences, func(d model.Difference) bool {
		return (isInStatus(d.Own.Path) || isInStatus(d.Hub.Path)) && keeps(d)
	})
}

func keeps(d model.Difference) bool {
	if len(d.Items) > 0 {
		return slices.ContainsFunc(d.Items, keeps)
	}
	return d.Own.Schema != "" || d.Hub.Schema != ""
}

func isInStatus(path []string) bool { return len(path) > 0 && path[0] == "status" }

func addStatusLeftovers(root *props, descriptions string) {
	status, ok := root.Properties["status"]
	if _, declared := status.Properties[admission.StatusLeftovers]; !ok || declared {
		return
	}
	if status.Properties == nil {
		status.Properties = map[string]props{}
	}
	leftovers := props{Type: "string"}
	if descriptions != config.DescribeNone {
		leftovers.Description = "What only other versions of this kind have in their status."
	}
	status.Properties[admission.StatusLeftovers] = leftovers
	root.Properties["status"] = status
}
