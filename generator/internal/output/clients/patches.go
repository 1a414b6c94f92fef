package clients

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	clientutil "k8s.io/code-generator/cmd/client-gen/generators/util"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// patch corrects text that upstream's templates get wrong, and that no change to the universe can put right.
type patch struct{ wrong, right string }

// applyPatches fails if the code lacks the text of a patch.
func applyPatches(code []byte, patches []patch) ([]byte, error) {
	for _, p := range patches {
		if !bytes.Contains(code, []byte(p.wrong)) {
			return nil, upstreamChanged("no longer writes %s", p.wrong)
		}
		code = bytes.ReplaceAll(code, []byte(p.wrong), []byte(p.right))
	}
	return code, nil
}

// upstreamChanged is the error for something that ctrlgen relies on, and that code-generator has stopped doing. A program
// that uses ctrlgen as a library meets it if its go.mod selects another version.
func upstreamChanged(format string, args ...any) error {
	return fmt.Errorf("k8s.io/code-generator %s, which ctrlgen relies on\n"+
		"build ctrlgen with the version in its own go.mod; if you have, please report this with the input",
		fmt.Sprintf(format, args...))
}

// correct patches the code that a job's generator wrote for a type. A patch is chosen by where the code goes and never by
// its text, so that one which stops matching is noticed.
func (r *run) correct(j job, t *gengotypes.Type, code []byte) ([]byte, error) {
	switch {
	case r.isApplyConfiguration(j):
		return r.correctApplyConfiguration(t, code)
	case r.isFakeClient(j):
		return r.correctFakeClient(t, code)
	}
	return code, nil
}

// isFakeClient reports whether a job makes the fake client of a kind.
func (r *run) isFakeClient(j job) bool {
	typed := r.paths.Layout.Clientset + "/typed/"
	inFakes := strings.HasPrefix(j.path, typed) && j.target.PkgName == "fake"
	if !inFakes || path.Base(j.path) == "doc.go" {
		return false
	}
	group, _, _ := strings.Cut(strings.TrimPrefix(j.path, typed), "/")
	return j.generators[0].Filename() != "fake_"+group+"_client.go"
}

func (r *run) correctFakeClient(t *gengotypes.Type, code []byte) ([]byte, error) {
	if kind := r.kindOf(t); kind == nil || !kind.PointerItems {
		return code, nil
	}
	if tags := clientutil.MustParseClientGenTags(t.CommentLines); tags.NoVerbs || !tags.HasVerb("list") {
		return code, nil
	}
	// Upstream takes the items of every list for values.
	return applyPatches(code, []patch{
		{"gentype.ToPointerSlice(list.Items)", "list.Items"},
		{"gentype.FromPointerSlice(items)", "items"},
	})
}

// isApplyConfiguration reports whether a job makes the apply configuration of a type.
func (r *run) isApplyConfiguration(j job) bool {
	return j.tool.writesApplyConfigurations && path.Dir(j.path) != r.paths.Layout.ApplyConfiguration
}

func (r *run) correctApplyConfiguration(t *gengotypes.Type, code []byte) ([]byte, error) {
	code, err := applyPatches(code, slices.Concat(r.versionPatches(t), r.tagPatches(t), r.extractPatches(t)))
	if err != nil {
		return nil, err
	}
	code, err = correctSetters(code, t, "", map[string]bool{})
	if err != nil {
		return nil, err
	}
	if r.withExtract {
		code, err = removeDashes(t, code)
		if err != nil {
			return nil, err
		}
	}
	methods, err := r.lossless[t].methods(t)
	return append(code, methods...), err
}

// versionPatches correct the API version in a type's constructors, which upstream takes from the name of the folder.
func (r *run) versionPatches(t *gengotypes.Type) []patch {
	pkg := r.served[t.Name.Package]
	hasVersion := r.kindOf(t) != nil || slices.ContainsFunc(t.Members, isEmbeddedTypeMeta)
	if pkg == nil || pkg.VersionDir == pkg.Version || !hasVersion {
		return nil
	}
	setter := func(apiVersion string) string { return "WithAPIVersion(" + strconv.Quote(apiVersion) }
	return []patch{{setter(path.Join(pkg.Group, pkg.VersionDir)), setter(pkg.APIVersion())}}
}

func isEmbeddedTypeMeta(m gengotypes.Member) bool {
	return m.Embedded && m.Type.Name == gengotypes.Name{Package: model.MetaV1, Name: "TypeMeta"}
}

var dashedExtractFunction = regexp.MustCompile(`\bExtract[A-Z]\w*(-\w+)+`)

// removeDashes corrects the names of a kind's Extract functions, which upstream makes from those of its subresources.
func removeDashes(t *gengotypes.Type, code []byte) ([]byte, error) {
	if !hasMethods(t) {
		return code, nil
	}
	tags := clientutil.MustParseClientGenTags(t.CommentLines)
	if !tags.HasVerb("apply") && !tags.HasVerb("applyStatus") {
		return code, nil // it has no Extract functions
	}
	for _, method := range tags.Extensions {
		if !strings.Contains(method.SubResourcePath, "-") {
			continue
		}
		if !dashedExtractFunction.Match(code) {
			return nil, upstreamChanged("no longer names a function after the subresource %s", method.SubResourcePath)
		}
		withoutDashes := func(name []byte) []byte { return bytes.ReplaceAll(name, []byte("-"), nil) }
		return dashedExtractFunction.ReplaceAllFunc(code, withoutDashes), nil
	}
	return code, nil
}
