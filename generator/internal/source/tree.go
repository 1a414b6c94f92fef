// Package source is the only reader of Go files. It parses each at most once in a run, says which are part of the build,
// and says what each marker belongs to.
package source

import (
	"errors"
	"go/build"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Tree is a project's Go source, with the files that a run is about to write laid over the disk.
// It never changes, and is safe for concurrent use. Trees that are made from one another share what they have parsed.
type Tree struct {
	*Reader
	// files are sorted by path.
	files []*File
	// overlay holds what differs from the disk, by absolute name. A nil file is hidden.
	overlay map[string]*File
}

// Reader opens the Go files of one run, each once. Its trees share it.
type Reader struct {
	// Fset holds the positions of every file, also those of dependencies.
	Fset *token.FileSet

	project *project.Project
	build   build.Context
	// tests holds the paths of the test files in each folder. Few of them are ever read.
	tests map[string][]string
	// ignored are the files that no build includes.
	ignored []*File

	mu     sync.Mutex
	onDisk map[string]func() (*File, error)
}

// NewReader returns a Reader that has read nothing.
func NewReader(proj *project.Project) *Reader {
	return &Reader{Fset: token.NewFileSet(), project: proj, tests: map[string][]string{}, onDisk: map[string]func() (*File, error){}}
}

// Tree reads the project's Go files. The build context says which of them the go command builds. It is called once,
// before any file is asked whether it is built.
func (r *Reader) Tree(buildContext build.Context) (*Tree, error) {
	r.build = buildContext
	proj, t := r.project, &Tree{Reader: r}
	for _, name := range proj.Files {
		if path.Ext(name) != ".go" || proj.Layout.InClientDir(name) {
			continue
		}
		if strings.HasSuffix(name, "_test.go") {
			t.tests[path.Dir(name)] = append(t.tests[path.Dir(name)], name)
			continue
		}
		file, err := t.Open(proj.Abs(name))
		switch {
		case errors.Is(err, fs.ErrNotExist): // a dangling link
		case err != nil:
			return nil, err
		case file.Build() == Ignored:
			t.ignored = append(t.ignored, file)
		default:
			t.files = append(t.files, file)
		}
	}
	t.dropIgnoredPackages()
	return t, nil
}

// Files returns the project's Go files, but for tests, the four client outputs, and those that are never built.
func (t *Tree) Files() []*File { return t.files }

// IgnoredFiles returns the project's Go files that are never built.
func (t *Tree) IgnoredFiles() []*File { return t.ignored }

// Generated returns those of the files that a generator wrote.
func (t *Tree) Generated() []project.File {
	var generated []project.File
	for _, file := range t.files {
		if file.Author != project.User {
			generated = append(generated, file.File)
		}
	}
	return generated
}

// In returns those of the files that lie directly in a folder.
func (t *Tree) In(dir string) []*File {
	return slices.DeleteFunc(slices.Clone(t.files), func(file *File) bool { return file.Dir() != dir })
}

// UpstreamLicence returns the licence header of the files that upstream's generators left in the project, or "".
func (t *Tree) UpstreamLicence() string {
	for _, file := range t.files {
		if file.Author == project.User || file.Author == project.Ctrlgen {
			continue
		}
		if licence := project.LicenceOf(file.Path, file.Content); licence != "" {
			return licence
		}
	}
	return ""
}

// Open returns any Go file by its absolute name, be it the project's or a dependency's.
func (t *Tree) Open(name string) (*File, error) {
	if draft := t.overlay[name]; draft != nil {
		return draft, nil
	}
	return t.Reader.Open(name)
}

// Open returns a Go file as it is on disk, by its absolute name.
func (r *Reader) Open(name string) (*File, error) {
	r.mu.Lock()
	read := r.onDisk[name]
	if read == nil {
		read = sync.OnceValues(func() (*File, error) {
			content, err := os.ReadFile(name)
			if err != nil {
				return nil, err
			}
			return r.newFile(name, content, project.AuthorOf(name, content)), nil
		})
		r.onDisk[name] = read
	}
	r.mu.Unlock()
	return read()
}

// With returns a tree that has the Go files among some drafts too.
func (t *Tree) With(drafts []emit.File) *Tree {
	overlay := map[string]*File{}
	for _, draft := range drafts {
		if path.Ext(draft.Path) != ".go" || strings.HasSuffix(draft.Path, "_test.go") {
			continue
		}
		author := project.Ctrlgen
		if draft.Once {
			author = project.User
		}
		name := t.project.Abs(draft.Path)
		overlay[name] = t.newFile(name, draft.Content, author)
	}
	return t.overlaid(overlay)
}

// Without returns a tree that lacks the files of which hide is true.
func (t *Tree) Without(hide func(project.File) bool) *Tree {
	overlay := map[string]*File{}
	for _, file := range t.files {
		if hide(file.File) {
			overlay[file.Name] = nil
		}
	}
	return t.overlaid(overlay)
}

func (t *Tree) overlaid(overlay map[string]*File) *Tree {
	next := &Tree{Reader: t.Reader, overlay: map[string]*File{}}
	maps.Copy(next.overlay, t.overlay)
	maps.Copy(next.overlay, overlay)
	for _, file := range t.files {
		if _, replaced := overlay[file.Name]; !replaced {
			next.files = append(next.files, file)
		}
	}
	for _, file := range overlay {
		if file != nil {
			next.files = append(next.files, file)
		}
	}
	slices.SortFunc(next.files, func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	return next
}

// Overlay returns what makes the go command see the tree, by absolute name.
func (t *Tree) Overlay() map[string][]byte {
	overlay := map[string][]byte{}
	for name, file := range t.overlay {
		overlay[name] = []byte("//go:build ignore\n\npackage hidden\n")
		if file != nil {
			overlay[name] = file.Content
		}
	}
	return overlay
}

// APIDirs returns the folders that hold API markers, sorted. A file that this build excludes counts, so that the loader
// reports its package, and what was generated from it is not pruned.
func (t *Tree) APIDirs() []string {
	var dirs []string
	for _, file := range t.files {
		if file.IsAPI() {
			dirs = append(dirs, file.Dir())
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
