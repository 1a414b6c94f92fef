package deploy

import (
	"cmp"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Feeds reports whether a permission belongs in a role of ctrlgen.yaml.
func Feeds(role config.Role, p model.Permission) bool {
	return config.Covers(role.From, p.Dir) && (!role.FreestandingOnly || !p.InDeclaration)
}

// isSameRole reports whether two entries differ only in their file, as those of a chart and of plain manifests do.
func isSameRole(a, b config.Role) bool {
	return a.Name.Value != "" && a.Name.Value == b.Name.Value && a.FreestandingOnly == b.FreestandingOnly &&
		slices.Equal(config.Values(a.From), config.Values(b.From))
}

// describeListed is for a project whose ctrlgen.yaml lists its roles. The first is the manager's. The bindings are the
// user's, unless ctrlgen has written them so far.
func (s survey) describeListed(d model.Deployment, request Request, permissions []model.Permission, diags *diag.List) model.Deployment {
	listed := s.Config.Roles
	fed := s.feed(permissions, diags)
	switch {
	case !request.Managed:
	case s.bindsAlready():
		d.Installation = s.installation(request)
	case !request.Hosted && !s.userGrantsLeases(s.Layout.Roles[0]):
		fed[0] = append(fed[0], model.LeasePermission(""))
	}
	if s.checksScrapes(d, request) {
		fed[0] = append(fed[0], model.MetricsPermissions()...)
	}
	for i, role := range listed {
		if isSameRole(role, listed[0]) {
			fed[i] = fed[0]
		}
		name := s.Layout.Roles[i]
		file := model.RoleFile{Path: name, Adopts: s.holdsOnlyRoles(name), Unbound: !s.Exists(name) && d.Installation == nil}
		file.RoleName = cmp.Or(role.Name.Value, s.keptRoleName(name, fed[i]))
		existing, _ := s.Manifests.At(name)
		file.Licence = project.LicenceAbove(existing.Content)
		d.RoleFiles = append(d.RoleFiles, s.fill(file, fed[i]))
	}
	return d
}

// feed returns the permissions of each role that ctrlgen.yaml lists.
func (s survey) feed(permissions []model.Permission, diags *diag.List) [][]model.Permission {
	listed := s.Config.Roles
	isController := map[string]bool{}
	for _, p := range permissions {
		isController[p.Dir] = isController[p.Dir] || !p.Marker.IsValid()
	}
	fed := make([][]model.Permission, len(listed))
	for _, p := range permissions {
		granted := false
		for i, role := range listed {
			if Feeds(role, p) {
				fed[i] = append(fed[i], p)
				granted = true
			}
		}
		switch {
		case granted:
		case !p.Marker.IsValid():
			fed[0] = append(fed[0], p) // a controller cannot run without
		case slices.ContainsFunc(listed, func(role config.Role) bool { return config.Covers(role.From, p.Dir) }):
			diags.Warnf(p.Marker, "this marker grants nothing, because it is part of a declaration").
				Fix("move it above, and leave a blank line below it; or remove freestandingOnly from %s", config.FileName)
		case isController[p.Dir]:
			fed[0] = append(fed[0], p) // it goes where the controller's other rules do
		}
	}
	return fed
}
