package emit

import (
	"go/token"
	"go/types"
	"path"
	"strconv"
	"strings"
	"unicode"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// RuntimePath is the import path of the runtime.
const RuntimePath = "github.com/ctrlgen/ctrlgen/runtime"

// Scope hands out the names of one Go file, so that none collides with another or with the user's. Templates call its
// methods, and Imports last of all.
type Scope struct {
	declared func(name string) bool
	imports  *Imports
	specs    []ImportSpec
	taken    map[string]bool
}

// NewScope starts a file of the package at importPath. It avoids the names that the package has declared, and the
// reserved ones, which the file's template uses.
func NewScope(importPath string, declared func(name string) bool, reserved ...string) *Scope {
	s := &Scope{declared: declared, taken: map[string]bool{"init": true, "main": true}}
	for _, name := range reserved {
		s.taken[name] = true
	}
	s.imports = NewImports(importPath, s.isTaken)
	return s
}

func (s *Scope) isTaken(name string) bool {
	return s.declared(name) || s.taken[name] || token.IsKeyword(name) || types.Universe.Lookup(name) != nil
}

// Fresh claims an unexported name like the given one.
func (s *Scope) Fresh(like string) string {
	base := unexported(like)
	name := base
	for n := 2; s.isTaken(name); n++ {
		name = base + strconv.Itoa(n)
	}
	s.taken[name] = true
	return name
}

// unexported turns HTTPRoute into httpRoute.
func unexported(name string) string {
	letters := []rune(name)
	for i := 0; i < len(letters) && unicode.IsUpper(letters[i]); i++ {
		if i > 0 && i+1 < len(letters) && unicode.IsLower(letters[i+1]) {
			break
		}
		letters[i] = unicode.ToLower(letters[i])
	}
	return string(letters)
}

// Ref returns the qualified name of a symbol, and imports its package.
func (s *Scope) Ref(importPath, symbol string) string {
	return s.qualify(s.imports.Add(importPath), importPath, symbol)
}

// RefAs is Ref with a preferred name for the package.
func (s *Scope) RefAs(preferred, importPath, symbol string) string {
	return s.qualify(s.imports.AddAs(preferred, importPath), importPath, symbol)
}

// Runtime is Ref for a symbol such as "cache.Whole" or "ctrl.Done".
func (s *Scope) Runtime(qualified string) string {
	pkg, symbol, _ := strings.Cut(qualified, ".")
	if pkg == "ctrl" {
		return s.RefAs(pkg, RuntimePath, symbol)
	}
	return s.Ref(RuntimePath+"/"+pkg, symbol)
}

func (s *Scope) qualify(name, importPath, symbol string) string {
	if name == "" {
		return symbol
	}
	s.taken[name] = true
	spec := ImportSpec{Name: name, Path: importPath}
	first, _, _ := strings.Cut(importPath, "/")
	wellKnown := project.IsStandard(importPath) || strings.HasSuffix(first, "k8s.io") ||
		strings.HasPrefix(importPath, RuntimePath)
	if wellKnown && (name == path.Base(importPath) || name == "klog") {
		spec.Name = ""
	}
	s.specs = append(s.specs, spec)
	return name + "." + symbol
}

// Render runs a template twice, for only then are the imports known that stand at its top.
func (s *Scope) Render(name string, data any) ([]byte, error) {
	template := Parse(name)
	if _, err := template.Text(data); err != nil {
		return nil, err
	}
	return template.Go(data)
}

// Imports returns the import declaration.
func (s *Scope) Imports() string { return ImportDecl(append([]ImportSpec(nil), s.specs...)) }
