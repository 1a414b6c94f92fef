// Package gomod finds out what generated code needs of go.mod and go.sum, and prepares their new content in memory.
package gomod

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Module is the Go module that is generated into, with the edits staged for it.
type Module struct {
	Dir string
	// ModFile is the module's go.mod, or the file that -modfile in GOFLAGS puts in its place.
	ModFile string
	// GoVersion is that of the go command, such as "go1.26.1".
	GoVersion string
	// Work is the go.work file in effect, or "".
	Work string

	source *source.Reader
	vars   []string
	env    goEnv
	staged map[string][]byte
	// nested are those of the project's nested modules that have been asked for, by their folder in it.
	nested map[string]*Module
	// copy has no dir if the module builds with no copy of the runtime that ctrlgen keeps.
	copy runtimeCopy
	// unusedCopy are the files of a copy in the module that nothing builds with.
	unusedCopy []string
	// expected maps the files that the run will write or remove to the runtime's packages that they then import.
	expected map[string][]string
	// workReplaces are the replace lines of go.work and of its modules.
	workReplaces workspaceReplaces
	// chosen is the result of kubernetes, once it is known.
	chosen string
	// toolFiles are those of a new module that pins the ctrlgen command, by absolute name.
	toolFiles map[string][]byte
	// unvendored is true once the vendor folder is known to lack a package.
	unvendored bool
}

// Open asks the go command how it sees the module in dir.
func Open(ctx context.Context, dir string, environment Environment, goFiles *source.Reader) (*Module, error) {
	m := &Module{Dir: dir, source: goFiles, vars: environment.Vars, staged: map[string][]byte{}, nested: map[string]*Module{}}
	env, err := m.goEnv(ctx)
	if err != nil {
		return nil, err
	}
	m.GoVersion, m.env = env.GOVERSION, env
	if env.GOWORK != "off" {
		m.Work = env.GOWORK
	}
	m.ModFile, err = findModFile(dir, environment.WorkDir, env.GOFLAGS)
	if err != nil {
		return nil, err
	}
	m.workReplaces = readWorkspaceReplaces(m.Work)
	return m, m.reviewCopy()
}

// Staged returns the new content of the files that must change, by absolute name.
func (m *Module) Staged() map[string][]byte {
	staged := maps.Clone(m.staged)
	maps.Copy(staged, m.copy.changes.Changed)
	for _, nested := range m.nested {
		maps.Copy(staged, nested.staged)
	}
	return staged
}

// State is how the go command is shown a module.
type State struct {
	staged map[string][]byte
	flags  []string
}

// State returns the module's at this moment.
func (m *Module) State() State { return State{m.Staged(), m.BuildFlags()} }

// Equal reports whether the go command sees the same in both.
func (s State) Equal(other State) bool {
	return maps.EqualFunc(s.staged, other.staged, bytes.Equal) && slices.Equal(s.flags, other.flags)
}

// BuildFlags make the go command read the module as staged, from any folder, and never write to it.
func (m *Module) BuildFlags() (flags []string) {
	if m.unvendored || goFlag(m.env.GOFLAGS, "mod") == "mod" {
		flags = append(flags, "-mod=readonly")
	}
	if goFlag(m.env.GOFLAGS, "modfile") != "" {
		flags = append(flags, "-modfile="+m.ModFile)
	}
	return flags
}

// Tags returns the build tags that GOFLAGS sets.
func (m *Module) Tags() string { return goFlag(m.env.GOFLAGS, "tags") }

// tidyCommand returns the command line that gives the module all that its code imports. By itself, `go mod tidy` would take
// a Kubernetes library at its latest version, which raises the others.
func (m *Module) tidyCommand(ctx context.Context, imports []string) string {
	command := "go mod tidy"
	if file, err := m.File(); err == nil {
		var pins []string
		for _, module := range missingKubernetes(file, imports) {
			pins = append(pins, module+"@"+m.kubernetes(ctx))
		}
		if len(pins) > 0 {
			command = "go get " + strings.Join(pins, " ") + " && " + command
		}
	}
	if m.vendored() {
		command += " && " + m.vendorCommand()
	}
	return command
}

func (m *Module) vendorCommand() string {
	if m.Work != "" {
		return "go work vendor"
	}
	return "go mod vendor"
}

func (m *Module) vendored() bool {
	dir := m.Dir
	if m.Work != "" {
		dir = filepath.Dir(m.Work)
	}
	_, err := os.Stat(filepath.Join(dir, "vendor", "modules.txt"))
	return err == nil
}
