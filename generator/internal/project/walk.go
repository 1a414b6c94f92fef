package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// scan lists the project's files, and reads its manifests.
func (p *Project) scan() error {
	var manifests []string
	named := slices.Concat([]string{p.Layout.CRD}, p.Layout.Places, p.Layout.Roles, p.Layout.WebhookFiles)
	places := append([]string{p.Layout.RBAC}, named...)
	err := p.walk(".", func(rel string) error {
		p.Files = append(p.Files, rel)
		if config.IsYAML(rel) && (Within(rel, ConfigDir) || slices.ContainsFunc(places, func(at string) bool { return Within(rel, at) })) {
			manifests = append(manifests, rel)
		}
		return nil
	}, func(m Module) { p.OtherModules = append(p.OtherModules, m) })
	if err != nil {
		return err
	}
	// ctrlgen.yaml may name places that the walk passes over, such as those in testdata.
	for _, place := range named {
		for _, name := range p.yamlAt(place) {
			if !slices.Contains(manifests, name) {
				manifests = append(manifests, name)
			}
		}
	}
	for _, name := range manifests {
		content, err := os.ReadFile(p.Abs(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // a dangling link, or a file that is yet to be written
		}
		if err != nil {
			return err
		}
		m := readManifest(name, content)
		if p.LeavesAlone(name) {
			m.CRD = nil
		}
		p.Manifests = append(p.Manifests, m)
	}
	return nil
}

// yamlAt returns a YAML file, which need not exist, or those of a folder.
func (p *Project) yamlAt(place string) []string {
	entries, _ := os.ReadDir(p.Abs(place)) // a file has none
	names := []string{place}
	for _, entry := range entries {
		names = append(names, path.Join(place, entry.Name()))
	}
	return slices.DeleteFunc(names, func(name string) bool { return !config.IsYAML(name) || isDir(p.Abs(name)) })
}

// Include adds the YAML files of a folder that the walk passes over to the project's.
func (p *Project) Include(dir string) {
	for _, name := range p.yamlAt(dir) {
		if !slices.Contains(p.Files, name) {
			p.Files = append(p.Files, name)
		}
	}
	p.definitions = sync.OnceValue(p.readDefinitions)
}

// Patches returns the content of the user's own manifests, and of the YAML files in any folder named patches, of which a
// repository with several managers has one for each.
func (p *Project) Patches() [][]byte {
	var contents [][]byte
	for _, m := range p.Manifests {
		if m.Author == User {
			contents = append(contents, m.Content)
		}
	}
	for _, name := range p.Files {
		if config.IsYAML(name) && path.Base(path.Dir(name)) == "patches" && !Within(name, ConfigDir) {
			content, _ := os.ReadFile(p.Abs(name)) // a dangling link patches nothing
			contents = append(contents, content)
		}
	}
	return contents
}

// Walk visits the files below a folder that may be absent. Like the go command it skips hidden folders,
// vendor and testdata, and it leaves nested projects alone. All paths are relative to the root.
func (p *Project) Walk(dir string, visit func(rel string) error) error {
	return p.walk(dir, visit, func(Module) {})
}

func (p *Project) walk(dir string, visit func(rel string) error, passOver func(Module)) error {
	if !isDir(p.Abs(dir)) {
		return nil
	}
	return fs.WalkDir(os.DirFS(p.Abs(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." || err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		rel, base := path.Join(dir, name), entry.Name()
		hidden := base[0] == '.' || base[0] == '_'
		if !entry.IsDir() {
			if hidden || entry.Type()&fs.ModeSymlink != 0 && isDir(p.Abs(rel)) {
				return nil
			}
			return visit(rel)
		}
		foreign := base == "vendor" || base == "testdata" || base == "node_modules"
		if err != nil || hidden || foreign {
			return filepath.SkipDir
		}
		if p.hasModule(rel) || !config.Holds(p.Abs(rel), config.FileName, "go.mod") {
			return nil
		}
		if module, ok := p.moduleIn(p.Abs(rel)); ok {
			passOver(module)
		}
		return filepath.SkipDir
	})
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
