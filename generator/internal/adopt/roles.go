package adopt

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/deploy"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// roleFindings are about the roles that RBAC markers feed.
type roleFindings struct {
	Outcome
	settings []roleSettings
	// replaced are the runs of controller-gen whose role is taken over.
	replaced []command
	// skip is true if ctrlgen must write no role, for it would write one that the repository does not have.
	skip bool
}

// roleFile is a file that holds roles.
type roleFile struct {
	path    string
	content []byte
	roles   []model.Role
	// plain is true if it has nothing that markers cannot give.
	plain bool
}

type roleFinder struct {
	Repository
	scripts scripts
	roleFindings
	// judged are the files that have been taken over, or left alone.
	judged []string
}

func findRoles(repo Repository, s scripts) roleFindings {
	f := &roleFinder{Repository: repo, scripts: s}
	files := roleFiles(repo.Project)
	for _, file := range files {
		f.judgeByScripts(file, files)
	}
	// With no script to tell, a role is generated if it has the file's usual name and markers give its grants.
	for _, file := range files {
		if path.Base(file.path) == project.RoleFile && !slices.Contains(f.judged, file.path) && f.isFedByMarkers(file) {
			f.judge(file, f.nearest(file, f.usualName(file), nil))
		}
	}

	// The manager's role comes first. It is taken to be the one with the most packages.
	slices.SortStableFunc(f.settings, func(a, b roleSettings) int { return len(f.dirsOf(b)) - len(f.dirsOf(a)) })
	unfed := f.dirsOf(roleSettings{})
	for _, role := range f.settings {
		unfed = without(unfed, f.dirsOf(role))
	}
	for _, dir := range unfed {
		f.Left = append(f.Left, Item{Path: dir, Message: "its RBAC markers feed no role that is taken over"})
	}
	f.skip = len(f.settings) == 0 && (f.skip || len(repo.Permissions) > 0)
	return f.roleFindings
}

func roleFiles(proj *project.Project) []roleFile {
	var files []roleFile
	for _, name := range proj.Files {
		if !config.IsYAML(name) {
			continue
		}
		file := roleFile{path: name, content: read(proj, name)}
		if bytes.Contains(file.content, []byte("rbac.authorization.k8s.io")) && !bytes.Contains(file.content, []byte("openAPIV3Schema")) {
			file.roles, file.plain = deploy.ReadRoles(file.content)
		}
		if len(file.roles) > 0 {
			files = append(files, file)
		}
	}
	return files
}

// judgeByScripts looks at a file that runs of controller-gen write. Of several, the last to run wins, which only the
// file's grants tell. They also tell which packages feed it where no run's would do.
func (f *roleFinder) judgeByScripts(file roleFile, all []roleFile) {
	var writers []command
	var tried []roleSettings
	for _, r := range f.scripts.runs {
		if written, name, ok := writtenBy(r, all); ok && written.path == file.path {
			writers = append(writers, r.command)
			tried = append(tried, f.nearest(file, name, r.patterns(f.Project)))
		}
	}
	if len(tried) == 0 {
		return
	}
	tried = append(tried, f.nearest(file, tried[0].Name, nil))
	lost := func(role roleSettings) int { return len(deploy.Beyond(file.roles, f.rolesOf(role))) }
	if f.judge(file, slices.MinFunc(tried, func(a, b roleSettings) int { return lost(a) - lost(b) })) {
		f.replaced = append(f.replaced, writers...)
	}
}

// writtenBy returns the file of a run's role, and the role's name. A script may have renamed the file, and may have put
// an action of a Helm template in front of the name.
func writtenBy(r run, files []roleFile) (file roleFile, name string, ok bool) {
	wanted := r.options["rbac"]["roleName"]
	usual := cmp.Or(r.redirect, path.Join(r.outputOf("rbac"), cmp.Or(r.options["rbac"]["fileName"], project.RoleFile)))
	for _, candidate := range files {
		if !r.writes("rbac", candidate.path) {
			continue
		}
		i := slices.IndexFunc(candidate.roles, func(role model.Role) bool {
			return role.Name == wanted || wanted != "" && strings.Contains(role.Name, "{{") && strings.HasSuffix(role.Name, wanted)
		})
		switch {
		case candidate.path == usual:
			return candidate, candidate.roles[max(i, 0)].Name, true
		case i >= 0 && !ok:
			file, name, ok = candidate, candidate.roles[i].Name, true
		}
	}
	return file, name, ok
}

// usualName returns that of the role which no marker names.
func (f *roleFinder) usualName(file roleFile) string {
	i := slices.IndexFunc(file.roles, func(role model.Role) bool {
		return !slices.ContainsFunc(f.Permissions, func(p model.Permission) bool { return p.Role == role.Name })
	})
	return file.roles[max(i, 0)].Name
}

// isFedByMarkers is true of the usual file, and of any other that the markers of some packages give exactly.
func (f *roleFinder) isFedByMarkers(file roleFile) bool {
	if len(f.Permissions) == 0 {
		return false
	}
	if file.path == path.Join(f.Project.Layout.RBAC, project.RoleFile) {
		return true
	}
	role := f.nearest(file, f.usualName(file), nil)
	// A second file with the same name and grants is a copy.
	isCopy := slices.ContainsFunc(f.settings, func(taken roleSettings) bool { return slices.Equal(f.dirsOf(taken), f.dirsOf(role)) })
	return file.plain && !isCopy && !inChart(f.Project, file.path) && len(f.dirsOf(role)) > 0 &&
		len(deploy.Changes(file.roles, f.rolesOf(role))) == 0
}

// judge takes a file over unless it would lose something, and reports whether it did.
func (f *roleFinder) judge(file roleFile, role roleSettings) bool {
	f.judged = append(f.judged, file.path)
	generated := f.rolesOf(role)
	changes := deploy.Changes(file.roles, generated)
	patcher, patched := f.scripts.patcher(file.path)
	left := Item{Path: file.path}
	switch {
	case !file.plain:
		left.Message = "it holds more than markers can give, so it is taken to be kept by hand"
		changes = nil
	case patched && len(changes) > 0:
		left.Message = fmt.Sprintf("%s:%d patches it afterwards", patcher.file, patcher.line)
	case len(deploy.Beyond(file.roles, generated)) > 0:
		left.Message = "it has grants that no marker gives, so it is either edited or stale"
	default:
		f.settings = append(f.settings, role)
		f.Taken = append(f.Taken, Item{Path: file.path, Message: "the role " + role.Name})
		if len(changes) > 0 {
			f.Changes = append(f.Changes, Item{Path: file.path, Message: "the role " + role.Name, Details: changes})
		}
		return true
	}
	for _, change := range changes {
		left.Details = append(left.Details, "if it were generated, "+change)
	}
	f.Left = append(f.Left, left)
	f.skip = f.skip || file.plain
	return false
}

// nearest returns the settings under which the markers come nearest to a file. Without patterns, its grants tell which
// packages feed it.
func (f *roleFinder) nearest(file roleFile, name string, from []string) roleSettings {
	var best roleSettings
	fewest := -1
	for _, freestandingOnly := range []bool{true, false} {
		role := roleSettings{File: file.path, Name: name, From: from, FreestandingOnly: freestandingOnly}
		if from == nil {
			role.From = f.feeders(file, role)
		}
		if slices.Contains(role.From, "./...") {
			role.From = nil
		}
		generated := f.rolesOf(role)
		n := len(deploy.Beyond(generated, file.roles)) + len(deploy.Beyond(file.roles, generated))
		// Of two that are as near, the one that leaves no package out wins, and then the one with no special setting.
		if fewest < 0 || n < fewest || n == fewest && len(f.dirsOf(role)) >= len(f.dirsOf(best)) {
			best, fewest = role, n
		}
	}
	return best
}

// feeders returns patterns for the packages whose grants a file has all of, and for those that give a grant of the file
// that no such package does.
func (f *roleFinder) feeders(file roleFile, role roleSettings) []string {
	all := f.dirsOf(roleSettings{})
	rolesIn := func(dirs ...string) []model.Role {
		if len(dirs) == 0 {
			return nil
		}
		role.From = nil
		for _, dir := range dirs {
			role.From = append(role.From, pattern(dir, false))
		}
		return f.rolesOf(role)
	}
	wanted := slices.DeleteFunc(slices.Clone(all), func(dir string) bool { return len(deploy.Beyond(rolesIn(dir), file.roles)) > 0 })
	for _, dir := range without(all, wanted) {
		more := append(slices.Clip(wanted), dir)
		if len(deploy.Beyond(file.roles, rolesIn(more...))) < len(deploy.Beyond(file.roles, rolesIn(wanted...))) {
			wanted = more
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	return patterns(wanted, without(all, wanted))
}

func (f *roleFinder) rolesOf(role roleSettings) []model.Role {
	listed := config.Role{From: texts(role.From), FreestandingOnly: role.FreestandingOnly}
	fed := slices.DeleteFunc(slices.Clone(f.Permissions), func(p model.Permission) bool { return !deploy.Feeds(listed, p) })
	return model.Roles(fed, role.Name)
}

// dirsOf returns the folders with RBAC markers that a role's patterns match.
func (f *roleFinder) dirsOf(role roleSettings) []string {
	var dirs []string
	for _, p := range f.Permissions {
		if config.Covers(texts(role.From), p.Dir) {
			dirs = append(dirs, p.Dir)
		}
	}
	return distinct(dirs)
}

func texts(values []string) []config.Text {
	all := make([]config.Text, len(values))
	for i, value := range values {
		all[i].Value = value
	}
	return all
}

// LeaveRoles takes back the decision to write roles.
func (f *Findings) LeaveRoles(why string, details []string) {
	left := slices.Clone(f.roles.Left)
	for _, item := range f.roles.Taken {
		left = append(left, Item{Path: item.Path, Message: item.Message + ": " + why, Details: details})
		details = nil
	}
	f.roles = roleFindings{Outcome: Outcome{Left: left}, skip: true}
}
