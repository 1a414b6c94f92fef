package configcheck

import (
	"go/token"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// validate reports the faults that show without a look at the project.
func validate(c config.Config, diags *diag.List) {
	oneOf := func(key string, set config.Text, allowed ...string) {
		if set.Pos.IsValid() && !slices.Contains(allowed, set.Value) {
			diags.Errorf(set.Pos, "unknown value %q for %s", set.Value, key).Fix("%s", diag.Choose(set.Value, allowed))
		}
	}
	oneOf("descriptions", c.CRD.Descriptions, config.DescriptionChoices()...)
	oneOf("kinds", c.Clients.Kinds, config.ClientKindChoices()...)
	oneOf("codeGenerator", c.Clients.CodeGenerator, config.CodeGenerators()...)
	oneOf("unknownMarkers", c.UnknownMarkers, config.UnknownMarkerChoices()...)
	for _, point := range c.CRD.Compatible {
		oneOf("compatible", point, config.CompatiblePoints()...)
	}
	for _, part := range c.Clients.Omit {
		oneOf("omit", part, config.OptionalParts()...)
	}
	for _, place := range c.CRD.Places {
		if place.Path.Value == "" || len(place.Kinds) == 0 {
			diags.Errorf(place.Pos, "a place needs a path and kinds").
				Fix("write it as `{path: deploy/crds.yaml, kinds: [shop.example.com]}`")
		}
	}
	for _, pattern := range c.CRD.LeaveAlone {
		if strings.Contains(pattern.Value, "**/") {
			diags.Errorf(pattern.Pos, "** does not stand for several folders here").
				Fix("name a folder, which covers all below it, or write a * for each level")
		}
	}
	for _, ignored := range c.IgnoreWarnings {
		if ignored.Text.Value == "" {
			diags.Errorf(ignored.Pos, "this entry does not say which warning it is for").
				Fix("give some words of the warning as `text`")
		}
	}
	for _, accepted := range c.Compat.Accept {
		if accepted.Finding.Value == "" || strings.TrimSpace(accepted.Reason.Value) == "" {
			diags.Errorf(accepted.Pos, "an accepted change needs a finding and a reason").
				Fix("copy the line `finding:` that `ctrlgen compat` prints, and say in `reason` why it harms nobody")
		}
	}
	for i, manifest := range c.WebhookManifests {
		sameFile := func(other config.WebhookManifest) bool {
			return path.Clean(other.File.Value) == path.Clean(manifest.File.Value)
		}
		if slices.ContainsFunc(c.WebhookManifests[:i], sameFile) {
			diags.Errorf(manifest.Pos, "%s is listed twice", manifest.File.Value).Fix("join the two entries' `from`")
		}
		if !config.IsYAML(manifest.File.Value) {
			diags.Errorf(manifest.Pos, "webhook manifests need a YAML file").Fix("give one, as in `file: config/webhook/manifests.yaml`")
		}
	}
	validateRoles(c, diags)
	for name, pkg := range c.Clients.ExternalApplyConfigurations {
		dot := strings.LastIndexByte(name.Value, '.')
		if dot < 0 || !token.IsExported(name.Value[dot+1:]) || module.CheckImportPath(pkg.Value) != nil {
			diags.Errorf(name.Pos, "this does not map a type to a package").
				Fix("write it as `k8s.io/api/core/v1.Toleration: k8s.io/client-go/applyconfigurations/core/v1`")
		}
	}
}

func validateRoles(c config.Config, diags *diag.List) {
	if c.RBAC.Aggregate && !c.RBAC.AccessRoles {
		diags.Errorf(c.RBAC.Pos, "rbac.aggregate has no roles to aggregate").Fix("add `accessRoles: true` beside it")
	}
	if len(c.Roles) > 0 && c.Paths.Role.Value != "" {
		diags.Errorf(c.Paths.Role.Pos, "paths.role and roles both name the manager's role").Fix("remove this key")
	}
	for _, role := range c.Roles {
		if !config.IsYAML(role.File.Value) {
			diags.Errorf(role.Pos, "a role needs a YAML file").Fix("give it one, as in `file: config/rbac/role.yaml`")
		}
	}
}
