// Package adopt finds out what upstream's generators write in a repository, and the settings with which ctrlgen writes
// the same. It reads the repository's scripts as text, and runs none of them.
package adopt

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Repository is what a run has read of a project that has no ctrlgen.yaml.
type Repository struct {
	Project *project.Project
	Source  *source.Tree
	API     *model.API
	// Permissions are those of all RBAC markers.
	Permissions []model.Permission
	// ClientGo is the minor version of the module's client-go.
	ClientGo int
	// Faulty has the faults for which API packages were left out of the API, by folder.
	Faulty Faults
}

// Item is a file or a folder, and what there is to say about it.
type Item struct {
	Path, Message string
	Details       []string
}

// Outcome says what becomes of one sort of output.
type Outcome struct {
	Taken, Left []Item
	// Changes are those of meaning, in what is taken over.
	Changes []Item
}

// Findings are all that is known of a repository's outputs.
type Findings struct {
	// WarnOfUnknown is true if the repository has markers that ctrlgen would refuse, and upstream passes over.
	WarnOfUnknown bool

	repo     Repository
	scripts  scripts
	code     codeFindings
	clients  clientFindings
	crds     crdFindings
	roles    roleFindings
	webhooks webhookFindings
}

// Survey looks at a repository.
func Survey(repo Repository) *Findings {
	f := &Findings{repo: repo, scripts: readScripts(repo.Project)}
	for _, r := range f.scripts.runs {
		for _, dir := range r.places() {
			// Of the folders that a project passes over, the others hold what a build leaves behind.
			if filepath.IsLocal(dir) && slices.Contains(strings.Split(dir, "/"), "testdata") {
				repo.Project.Include(dir)
			}
		}
	}
	f.clients = findClients(repo)
	f.crds = findCRDs(repo, f.scripts, false)
	f.roles = findRoles(repo, f.scripts)
	f.webhooks = findWebhooks(repo, f.scripts)
	f.code = findCode(repo, f.scripts, slices.Concat(f.crds.packages, f.clients.packages))
	return f
}

// Outcome joins those of all outputs.
func (f *Findings) Outcome() Outcome {
	var all Outcome
	for _, part := range []Outcome{f.code.Outcome, f.clients.Outcome, f.crds.Outcome, f.roles.Outcome, f.webhooks.Outcome} {
		all.Taken = append(all.Taken, part.Taken...)
		all.Left = append(all.Left, part.Left...)
		all.Changes = append(all.Changes, part.Changes...)
	}
	return all
}

// read returns nothing for a file that cannot be read, which then tells nothing.
func read(proj *project.Project, name string) []byte {
	content, _ := os.ReadFile(proj.Abs(name))
	return content
}

// patterns returns few package patterns that match all wanted folders and no unwanted one. Each is as wide as it can
// be, so that new packages are matched too. There are none if the whole project will do.
func patterns(wanted, unwanted []string) []string {
	if len(unwanted) == 0 {
		return nil
	}
	isClear := func(tree string) bool {
		return !slices.ContainsFunc(unwanted, func(dir string) bool { return project.Within(dir, tree) })
	}
	var found []string
	for _, dir := range wanted {
		if !isClear(dir) {
			found = append(found, pattern(dir, false))
			continue
		}
		for isClear(path.Dir(dir)) {
			dir = path.Dir(dir)
		}
		found = append(found, pattern(dir, true))
	}
	return distinct(found)
}

func pattern(dir string, below bool) string {
	text := strings.TrimSuffix("./"+dir, "/.")
	if below {
		return text + "/..."
	}
	return text
}

func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func without(list, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(unwanted, item) })
}

// count returns a phrase such as "1 CRD" or "2 CRDs".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
