package clients

import (
	"crypto/sha256"
	"fmt"
	"go/build"
	"go/format"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/scheme"
)

// format makes a Go file of a job's imports and code. One call of go/format does what upstream gets from goimports and a
// gofmt process.
func (r *run) format(j job, importLines []string, body []byte) ([]byte, error) {
	var specs []emit.ImportSpec
	for _, line := range importLines {
		name, quoted, found := strings.Cut(line, `"`)
		if !found {
			name, quoted = "", line
		}
		importPath := r.importOf(j, strings.TrimSuffix(quoted, `"`))
		specs = append(specs, emit.ImportSpec{Name: strings.TrimSpace(name), Path: importPath})
	}
	if err := r.checkStandIns(j, specs); err != nil {
		return nil, err
	}
	var doc []byte
	if path.Base(j.path) == "doc.go" {
		doc = j.target.PkgDocComment
	}
	head := "package " + j.target.PkgName + "\n\n" + emit.ImportDecl(specs) + "\n"
	return format.Source(slices.Concat(doc, []byte(head), body))
}

// registersTypes reports whether a job makes one of the two files that add every served package to a scheme.
func (r *run) registersTypes(j job) bool {
	return j.path == path.Join(r.paths.Layout.Clientset, "scheme/register.go") ||
		j.path == path.Join(r.paths.Layout.Clientset, "fake/register.go")
}

// checkStandIns fails if a file that registers types has no import that importOf could turn to a package's stand-in.
func (r *run) checkStandIns(j job, specs []emit.ImportSpec) error {
	if !r.registersTypes(j) {
		return nil
	}
	for _, pkg := range r.served {
		standIn := r.paths.Import(r.standInDir(pkg))
		imported := slices.ContainsFunc(specs, func(spec emit.ImportSpec) bool { return spec.Path == standIn })
		if scheme.NeedsStandIn(pkg) && !imported {
			return upstreamChanged("no longer imports %s here", pkg.PkgPath)
		}
	}
	return nil
}

// importOf maps a path that upstream wants to import to the package that really has the symbols.
func (r *run) importOf(j job, importPath string) string {
	if pkg := r.served[importPath]; pkg != nil {
		if r.registersTypes(j) && scheme.NeedsStandIn(pkg) {
			return r.paths.Import(r.standInDir(pkg))
		}
		return pkg.PkgPath
	}
	// A method such as ApplyScale takes a built-in type, whose apply configuration upstream expects among ours.
	groupVersion, ok := strings.CutPrefix(importPath, r.paths.Import(r.paths.Layout.ApplyConfiguration)+"/")
	if !ok || !strings.Contains(groupVersion, "/") {
		return importPath
	}
	for _, pkg := range r.served {
		if groupVersion == pkg.GroupDir+"/"+pkg.VersionDir {
			return importPath
		}
	}
	return "k8s.io/client-go/applyconfigurations/" + groupVersion
}

// portableName changes a file's name if the go command would not build it everywhere, as with a kind called Test or
// Windows, or if a file system would refuse it.
func portableName(name string) string {
	const longest = 100
	stem := strings.TrimSuffix(name, ".go")
	if len(stem) > longest {
		return fmt.Sprintf("%s_%.4x.go", strings.ToValidUTF8(stem[:longest-9], ""), sha256.Sum256([]byte(stem)))
	}
	if !strings.Contains(stem, "_") {
		return name
	}
	nowhere := build.Context{GOOS: "none", GOARCH: "none", OpenFile: func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("package p\n")), nil
	}}
	if built, _ := nowhere.MatchFile("", name); !built || strings.HasSuffix(stem, "_test") {
		return stem + "_kind.go"
	}
	return name
}
