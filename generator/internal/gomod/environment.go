package gomod

import (
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	goversion "go/version"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Environment is how the go command is called for a module.
type Environment struct {
	// WorkDir is the folder that ctrlgen was called in.
	WorkDir string
	// Vars override the process's environment, as NAME=VALUE.
	Vars []string
}

// Standalone returns the variables with which the go command takes a new module for what its own go.mod says. The
// caller's workspace and -modfile are meant for other modules.
func Standalone(ctx context.Context, dir string) ([]string, error) {
	m := &Module{Dir: dir, vars: []string{"GOWORK=off"}}
	env, err := m.goEnv(ctx)
	if err != nil {
		return nil, err
	}
	return append(m.vars, withoutModFile(env.GOFLAGS)), nil
}

// Env returns the environment in which, with [Module.BuildFlags], a go command sees the module as ctrlgen does. A
// -modfile is left to those flags, because go/packages also runs the go command outside module mode, which refuses it.
func (m *Module) Env() []string {
	return slices.Concat([]string{fewCollections}, os.Environ(), m.vars, []string{withoutModFile(m.env.GOFLAGS)})
}

// fewCollections saves a tenth of the time of `go list`, whose heap is small. It stands first, so the user's setting wins.
const fewCollections = "GOGC=400"

// withoutModFile returns a setting of GOFLAGS in which a later flag cancels any -modfile. Removing the flag would not
// do, since an empty GOFLAGS lets the value of `go env -w` through.
func withoutModFile(goFlags string) string {
	return "GOFLAGS=" + strings.TrimSpace(goFlags+" -modfile=")
}

// BuildContext returns the rules by which the go command chooses the module's files.
func (m *Module) BuildContext() build.Context {
	c := build.Default
	c.GOOS, c.GOARCH, c.CgoEnabled = m.env.GOOS, m.env.GOARCH, m.env.CgoEnabled == "1"
	c.BuildTags = strings.FieldsFunc(m.Tags(), func(r rune) bool { return r == ',' || r == ' ' })
	// The go command may be of another release than the one that built ctrlgen.
	if language := goversion.Lang(m.GoVersion); language != "" {
		c.ReleaseTags = nil
		for minor := 1; goversion.Compare("go1."+strconv.Itoa(minor), language) <= 0; minor++ {
			c.ReleaseTags = append(c.ReleaseTags, "go1."+strconv.Itoa(minor))
		}
	}
	return c
}

type goEnv struct {
	GOVERSION, GOWORK, GOFLAGS, GOOS, GOARCH string

	CgoEnabled string `json:"CGO_ENABLED"`
}

func (m *Module) goEnv(ctx context.Context) (goEnv, error) {
	var env goEnv
	out, err := m.run(ctx, nil, "env", "-json", "GOVERSION", "GOWORK", "GOFLAGS", "GOOS", "GOARCH", "CGO_ENABLED")
	if err != nil {
		return env, err
	}
	if err := json.Unmarshal(out, &env); err != nil {
		return env, fmt.Errorf("go env: %w", err)
	}
	return env, nil
}

// flagWord matches one flag in GOFLAGS, where quotes may go around a whole flag.
var flagWord = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)

// goFlag returns the value that GOFLAGS gives a flag, or "".
func goFlag(goFlags, name string) (value string) {
	for _, match := range flagWord.FindAllStringSubmatch(goFlags, -1) {
		flag := strings.TrimLeft(match[1]+match[2]+match[3], "-")
		if v, ok := strings.CutPrefix(flag, name+"="); ok {
			value = v
		}
	}
	return value
}

// findModFile returns the file that stands for the go.mod in dir. A relative -modfile starts at the working directory, or
// else at dir: `go generate` hands its flags on to ctrlgen, but runs it in a package's folder.
func findModFile(dir, workDir, goFlags string) (string, error) {
	flag := goFlag(goFlags, "modfile")
	if flag == "" {
		return filepath.Join(dir, "go.mod"), nil
	}
	if filepath.Ext(flag) != ".mod" {
		return "", fmt.Errorf("GOFLAGS has -modfile=%s, and the go command takes only a name that ends in .mod", flag)
	}
	for _, base := range []string{workDir, dir} {
		name := resolveDir(base, flag)
		if _, err := os.Stat(name); err == nil {
			return name, nil
		}
	}
	return "", fmt.Errorf("GOFLAGS has -modfile=%s, which does not exist: copy go.mod there, or remove the flag", flag)
}

// sumFile returns the go.sum that belongs to ModFile.
func (m *Module) sumFile() string { return strings.TrimSuffix(m.ModFile, ".mod") + ".sum" }

// usesModFileFlag reports whether another file stands for the module's go.mod.
func (m *Module) usesModFileFlag() bool { return m.ModFile != filepath.Join(m.Dir, "go.mod") }
