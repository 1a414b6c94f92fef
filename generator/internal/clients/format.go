package clients

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"go/build"
	"go/format"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/register"
)

// assemble gives in one formatting pass what upstream gets from goimports and a gofmt process.
func (r *run) assemble(j job, importLines []string, body []byte) ([]byte, error) {
	var specs []emit.ImportSpec
	for _, line := range importLines {
		name, quoted, found := strings.Cut(line, `"`)
		if !found {
			name, quoted = "", line
		}
		specs = append(specs, emit.ImportSpec{Name: strings.TrimSpace(name), Path: r.importOf(j, strings.TrimSuffix(quoted, `"`))})
	}
	var doc []byte
	if path.Base(j.path) == "doc.go" {
		doc = j.target.PkgDocComment
	}
	return format.Source(slices.Concat(doc, []byte("package "+j.target.PkgName+"\n\n"+emit.ImportDecl(specs)+"\n"), body))
}

// importOf maps a path that upstream wants to import to the package that really has the symbols.
func (r *run) importOf(j job, importPath string) string {
	if pkg := r.served[importPath]; pkg != nil {
		registers := j.path == path.Join(r.proj.Layout.Clientset, "scheme/register.go") || j.path == path.Join(r.proj.Layout.Clientset, "fake/register.go")
		if registers && register.NeedsStandIn(pkg) {
			return r.proj.Import(r.standInDir(pkg))
		}
		return pkg.PkgPath
	}
	// A method such as ApplyScale takes a built-in type, whose apply configuration upstream expects among ours.
	if groupVersion, ok := strings.CutPrefix(importPath, r.proj.Import(r.proj.Layout.ApplyConfiguration)+"/"); ok && strings.Contains(groupVersion, "/") {
		for _, pkg := range r.served {
			if groupVersion == pkg.GroupDir+"/"+pkg.VersionDir {
				return importPath
			}
		}
		return "k8s.io/client-go/applyconfigurations/" + groupVersion
	}
	return importPath
}

var extractFunction = regexp.MustCompile(`\bExtract[A-Z]\w*(-\w+)+`)

// mend corrects what upstream's templates get wrong and cannot be told through the universe.
func (r *run) mend(t *gengotypes.Type, code []byte) []byte {
	replace := func(wrong, right string) { code = bytes.ReplaceAll(code, []byte(wrong), []byte(right)) }
	if kind := r.kindOf(t); kind != nil && kind.PointerItems {
		replace("gentype.ToPointerSlice(list.Items)", "list.Items")
		replace("gentype.FromPointerSlice(items)", "items")
	}
	if hasMethods(t) { // the name of a subresource goes into that of a function, dashes and all
		code = extractFunction.ReplaceAllFunc(code, func(name []byte) []byte { return bytes.ReplaceAll(name, []byte("-"), nil) })
	}
	if pkg := r.served[t.Name.Package]; pkg != nil && pkg.VersionDir != pkg.Version {
		replace("WithAPIVersion("+strconv.Quote(path.Join(pkg.Group, pkg.VersionDir)), "WithAPIVersion("+strconv.Quote(pkg.APIVersion()))
	}
	return code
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
