package clients

import (
	"bytes"
	"io"
	"strings"
	"testing"

	applygen "k8s.io/code-generator/cmd/applyconfiguration-gen/generators"
	"k8s.io/gengo/v2/generator"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

func expectUpstreamChanged(t *testing.T, err error, what string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "code-generator no longer") || !strings.Contains(err.Error(), what) {
		t.Errorf("got %v, want to hear that upstream has changed %s", err, what)
	}
}

func TestAPatchThatStopsMatchingFails(t *testing.T) {
	fake := job{
		path: "clientset/typed/shop/v1/fake/fake_widget.go", tool: &tool{}, target: &generator.SimpleTarget{PkgName: "fake"},
		generators: []generator.Generator{generator.GoGenerator{OutputFilename: "fake_widget.go"}},
	}
	apply := job{path: "apply/shop/v1/widget.go", tool: &tool{writesApplyConfigurations: true}}

	for name, c := range map[string]struct {
		job job
		// setUp gives the kind what needs the patch.
		setUp func(*run, *model.Package, *gengotypes.Type)
		// written is what upstream writes today, and missed what the error must name.
		written, corrected, missed string
	}{
		"a list of pointers": {
			job:       fake,
			setUp:     func(_ *run, pkg *model.Package, _ *gengotypes.Type) { pkg.Kinds[0].PointerItems = true },
			written:   "gentype.ToPointerSlice(list.Items); gentype.FromPointerSlice(items)",
			corrected: "list.Items; items",
			missed:    "ToPointerSlice",
		},
		"a list of pointers to a kind named Client": {
			job: job{
				path: "clientset/typed/shop/v1/fake/fake_client.go", tool: fake.tool, target: fake.target,
				generators: []generator.Generator{generator.GoGenerator{OutputFilename: "fake_client.go"}},
			},
			setUp:     func(_ *run, pkg *model.Package, _ *gengotypes.Type) { pkg.Kinds[0].PointerItems = true },
			written:   "gentype.ToPointerSlice(list.Items); gentype.FromPointerSlice(items)",
			corrected: "list.Items; items",
			missed:    "ToPointerSlice",
		},
		"a folder that is not named after its version": {
			job:       apply,
			setUp:     func(_ *run, pkg *model.Package, _ *gengotypes.Type) { pkg.Version = "v1-beta" },
			written:   `WithAPIVersion("shop.example.com/v1")`,
			corrected: `WithAPIVersion("shop.example.com/v1-beta")`,
			missed:    "WithAPIVersion",
		},
		"a subresource with a dash": {
			job: apply,
			setUp: func(_ *run, _ *model.Package, widget *gengotypes.Type) {
				widget.CommentLines = append(widget.CommentLines, "+genclient:method=Ask,verb=get,subresource=dry-run")
			},
			written:   "func ExtractWidgetDry-Run(",
			corrected: "func ExtractWidgetDryRun(",
			missed:    "dry-run",
		},
		"a tag of a type from a CRD": {
			job: apply,
			setUp: func(r *run, _ *model.Package, widget *gengotypes.Type) {
				r.lossless[widget] = lossless{tags: []patch{{`json:"a,omitempty"`, `json:"a,omitzero"`}}}
			},
			written:   `json:"a,omitempty"`,
			corrected: `json:"a,omitzero"`,
			missed:    "a,omitempty",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pkg := &model.Package{Group: "shop.example.com", Version: "v1", VersionDir: "v1"}
			pkg.Kinds = []*model.Kind{{Name: "Widget"}}
			widget := gengotypes.Ref("shop/v1", "Widget")
			widget.CommentLines = []string{"+genclient"}
			r := &run{
				withExtract: true,

				paths:    project.Paths{Layout: project.Layout{Clientset: "clientset", ApplyConfiguration: "apply"}},
				served:   map[string]*model.Package{"shop/v1": pkg},
				lossless: map[*gengotypes.Type]lossless{},
			}
			const changed = "something else"
			if _, err := r.correct(c.job, widget, []byte(changed)); err != nil {
				t.Errorf("a kind that needs no patch fails: %v", err)
			}

			c.setUp(r, pkg, widget)
			if code, err := r.correct(c.job, widget, []byte(c.written)); err != nil || string(code) != c.corrected {
				t.Errorf("got %q, %v; want %q", code, err, c.corrected)
			}
			_, err := r.correct(c.job, widget, []byte(changed))
			expectUpstreamChanged(t, err, c.missed)
		})
	}
}

func TestUnlockingBeforeTheSettersFailsIfTheirPlaceIsUnclear(t *testing.T) {
	generate := func(pieces ...string) error {
		return lockUntilSetters(&bytes.Buffer{}, func(w io.Writer) error {
			for _, piece := range pieces {
				if _, err := io.WriteString(w, piece); err != nil {
					return err
				}
			}
			return nil
		})
	}
	const extract = "\nfunc ExtractWidgetStatus("
	if err := generate(extract, settersFollow); err != nil {
		t.Error(err)
	}
	expectUpstreamChanged(t, generate(extract), "IsApplyConfiguration")
	expectUpstreamChanged(t, generate(settersFollow, extract), "Extract functions")
}

func TestReplacingAFileThatUpstreamNoLongerWritesFails(t *testing.T) {
	err := (&run{}).plan(&tool{
		namers:   applygen.NameSystems,
		targets:  func(*generator.Context) []generator.Target { return nil },
		replaced: "internal/internal.go",
	})
	expectUpstreamChanged(t, err, "internal/internal.go")
}

// silentGenerator stands for one of upstream's that has changed its text.
type silentGenerator struct{ generator.GoGenerator }

func TestSettersThatCannotBeReusedFail(t *testing.T) {
	member := gengotypes.Member{Name: "Size", Type: gengotypes.Int32, Tags: `json:"size"`}
	c := &generator.Context{Namers: applygen.NameSystems()}
	_, err := new(plainSetters).generate(silentGenerator{}, c, &gengotypes.Type{Members: []gengotypes.Member{member}})
	expectUpstreamChanged(t, err, "the fields of a struct")
	_, err = setterWithGaps(silentGenerator{}, c, member, "int32")
	expectUpstreamChanged(t, err, "a setter")
}
