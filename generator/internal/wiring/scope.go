package wiring

import (
	"go/token"
	"go/types"
	"path"
	"strconv"
	"strings"
	"unicode"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
)

const runtimePath = "github.com/ctrlgen/ctrlgen/runtime"

// scope hands out the names of one Go file, so that none collides with another or with the user's. Templates call its
// exported methods, and Imports last of all.
type scope struct {
	pkg     *declare.Package
	imports *emit.Imports
	specs   []emit.ImportSpec
	taken   map[string]bool
}

// newScope avoids the reserved names, which the file's template uses.
func newScope(pkg *declare.Package, reserved ...string) *scope {
	s := &scope{pkg: pkg, taken: map[string]bool{"init": true, "main": true}}
	for _, name := range reserved {
		s.taken[name] = true
	}
	s.imports = emit.NewImports(pkg.ImportPath, s.isTaken)
	return s
}

func (s *scope) isTaken(name string) bool {
	_, declared := s.pkg.Declared[name]
	return declared || s.taken[name] || token.IsKeyword(name) || types.Universe.Lookup(name) != nil
}

// fresh claims an unexported name like the given one.
func (s *scope) fresh(like string) string {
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
func (s *scope) Ref(importPath, symbol string) string {
	return s.qualify(s.imports.Add(importPath), importPath, symbol)
}

func (s *scope) refAs(preferred, importPath, symbol string) string {
	return s.qualify(s.imports.AddAs(preferred, importPath), importPath, symbol)
}

// Runtime is Ref for a symbol such as "cache.Whole" or "ctrl.Done".
func (s *scope) Runtime(qualified string) string {
	pkg, symbol, _ := strings.Cut(qualified, ".")
	if pkg == "ctrl" {
		return s.refAs(pkg, runtimePath, symbol)
	}
	return s.Ref(runtimePath+"/"+pkg, symbol)
}

func (s *scope) qualify(name, importPath, symbol string) string {
	if name == "" {
		return symbol
	}
	s.taken[name] = true
	spec := emit.ImportSpec{Name: name, Path: importPath}
	first, _, _ := strings.Cut(importPath, "/")
	wellKnown := !strings.Contains(first, ".") || strings.HasSuffix(first, "k8s.io") || strings.HasPrefix(importPath, runtimePath)
	if wellKnown && (name == path.Base(importPath) || name == "klog") {
		spec.Name = ""
	}
	s.specs = append(s.specs, spec)
	return name + "." + symbol
}

// render runs a template twice, for only then are the imports known that stand at its top.
func (s *scope) render(name string, data any) ([]byte, error) {
	template := emit.Parse(name)
	if _, err := template.Text(data); err != nil {
		return nil, err
	}
	return template.Go(data)
}

// Imports returns the import declaration.
func (s *scope) Imports() string { return emit.ImportDecl(append([]emit.ImportSpec(nil), s.specs...)) }
