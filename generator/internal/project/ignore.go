package project

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// Ignores reports whether go.mod's ignore lines keep a folder out of patterns such as ./..., and no input names it
// all the same. The folder is relative to the root.
func (p *Project) Ignores(dir string) bool {
	return p.matchesIgnore(dir) && !slices.ContainsFunc(p.named, func(named string) bool {
		return Within(dir, named) && p.matchesIgnore(named)
	})
}

// matchesIgnore is the go command's rule: ./x is the folder x of the module, and x is any folder of that name.
func (p *Project) matchesIgnore(dir string) bool {
	inModule := path.Join("/", strings.TrimPrefix(p.ImportPath, p.ModulePath), dir) + "/"
	return slices.ContainsFunc(p.ignored, func(ignore *modfile.Ignore) bool {
		pattern := path.Join("/", ignore.Path) + "/"
		if strings.HasPrefix(ignore.Path, "./") {
			return strings.HasPrefix(inModule, pattern)
		}
		return strings.Contains(inModule, pattern)
	})
}

func ignoreLines(moduleDir string) []*modfile.Ignore {
	// The go command reports a go.mod that cannot be read.
	data, _ := os.ReadFile(filepath.Join(moduleDir, "go.mod"))
	file, err := modfile.ParseLax("go.mod", data, nil)
	if err != nil {
		return nil
	}
	return file.Ignore
}

// namedDirs returns the folders that the arguments, whose paths start at workDir, and ctrlgen.yaml's inputs may name.
func (p *Project) namedDirs(workDir string, arguments []string) []string {
	var dirs []string
	add := func(base, input string) {
		name := strings.TrimSuffix(filepath.ToSlash(input), "/...")
		rel, isImport := strings.CutPrefix(name, p.ImportPath+"/")
		switch {
		case isImport:
			dirs = append(dirs, rel)
		case filepath.IsAbs(name):
			dirs = append(dirs, p.Rel(name))
		default:
			dirs = append(dirs, p.Rel(filepath.Join(base, name)))
		}
	}
	for _, argument := range arguments {
		add(workDir, argument)
	}
	for _, input := range p.Config.Inputs {
		add(p.Root, input.Value)
	}
	return dirs
}
