package project

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/config"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// The files that ctrlgen writes into an API package.
const (
	TypesFile    = "zz_generated.types.go"
	DeepCopyFile = "zz_generated.deepcopy.go"
	RegisterFile = "zz_generated.register.go"
)

// Source is a Go file of the project.
type Source struct {
	// Path is relative to the root, with forward slashes.
	Path   string
	Author Author
	// Content is kept only if the file may hold a marker.
	Content []byte
	// API is true if the file has a marker that makes its package an input.
	API bool
}

// Manifest is a YAML file of the project.
type Manifest struct {
	Path    string
	Author  Author
	Content []byte
}

var (
	anyMarker = regexp.MustCompile(`^(?://|/\*)?\s*\+[a-zA-Z]`)
	apiMarker = regexp.MustCompile(`^(?://|/\*)?\s*\+(genclient|groupName|kubebuilder:(object|resource|subresource)|k8s:deepcopy-gen|ctrlgen:controller)`)
)

// Dir returns the folder of the file, relative to the root.
func (s Source) Dir() string { return path.Dir(s.Path) }

// IsDeepCopy reports whether a generator wrote the file to hold deep copy methods.
func (s Source) IsDeepCopy() bool {
	return s.Author == DeepCopyGen ||
		s.Author == ControllerGen && strings.Contains(path.Base(s.Path), "deepcopy") ||
		s.Author == Ctrlgen && path.Base(s.Path) == DeepCopyFile
}

// IsRegister reports whether a generator wrote the file to register the package's types.
func (s Source) IsRegister() bool {
	return s.Author == RegisterGen || s.Author == Ctrlgen && path.Base(s.Path) == RegisterFile
}

// IsTypes reports whether ctrlgen made the file from CRD YAML.
func (s Source) IsTypes() bool {
	return s.Author == Ctrlgen && path.Base(s.Path) == TypesFile
}

// APIDirs returns the folders that hold API markers, sorted.
func (p *Project) APIDirs() []string {
	var dirs []string
	for _, s := range p.Sources {
		if s.API {
			dirs = append(dirs, s.Dir())
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (p *Project) scan(diags *diag.List) {
	err := p.Walk(".", func(rel string) error {
		isGo := strings.HasSuffix(rel, ".go") && !strings.HasSuffix(rel, "_test.go")
		isYAML := (path.Ext(rel) == ".yaml" || path.Ext(rel) == ".yml") &&
			(Within(rel, "config") || Within(rel, p.Layout.CRD) || Within(rel, p.Layout.RBAC))
		inClientDir := slices.ContainsFunc(p.Layout.ClientDirs(), func(dir string) bool { return Within(rel, dir) })
		if !isYAML && (!isGo || inClientDir) {
			return nil
		}
		content, err := os.ReadFile(p.Abs(rel))
		switch {
		case errors.Is(err, fs.ErrNotExist): // a dangling link
		case err != nil:
			return err
		case isYAML:
			p.Manifests = append(p.Manifests, Manifest{Path: rel, Author: AuthorOf(rel, content), Content: content})
		default:
			p.Sources = append(p.Sources, readSource(rel, content))
		}
		return nil
	})
	if err != nil {
		diags.Errorf(diag.Position{}, "cannot read the project: %v", err)
	}
}

func readSource(rel string, content []byte) Source {
	s := Source{Path: rel, Author: AuthorOf(rel, content)}
	if s.Author != User && !s.IsTypes() {
		return s
	}
	if hasMarker(content, anyMarker) {
		s.Content, s.API = content, HasAPIMarker(content)
	}
	return s
}

// HasAPIMarker reports whether Go source has a marker that makes its package an input.
func HasAPIMarker(content []byte) bool { return hasMarker(content, apiMarker) }

func hasMarker(content []byte, marker *regexp.Regexp) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte("\ufeff"))) {
		if bytes.IndexByte(line, '+') >= 0 && marker.Match(bytes.TrimSpace(line)) {
			return true
		}
	}
	return false
}

// Walk visits the files below a folder that may be absent. Like the go command it passes over hidden folders,
// vendor and testdata, and it leaves nested projects alone. All paths are relative to the root.
func (p *Project) Walk(dir string, visit func(rel string) error) error {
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
		if err != nil || hidden || base == "vendor" || base == "testdata" || base == "node_modules" || holds(p.Abs(rel), config.FileName, "go.mod") {
			return filepath.SkipDir
		}
		return nil
	})
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
