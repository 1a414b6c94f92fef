package generator

import (
	"context"
	"os"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/input"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/crd"
	"github.com/ctrlgen/ctrlgen/generator/internal/scaffold"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// NewKind describes a kind whose Go types are to be written.
type NewKind struct {
	// Name is that of the kind and its Go type, such as Widget.
	Name string
	// Group is the API group, such as shop.example.com. Default: the project's only group.
	Group string
	// Version is the API version. Default: the most mature one of the group, or else v1alpha1.
	Version string
	// Cluster makes the kind cluster-scoped. Default: false, or the scope of its other versions.
	Cluster bool
	// From is another version of the kind, whose types are copied. Default: the types are a new kind's.
	From string
}

// addedAPI is the draft of a new kind, in the package at dir.
type addedAPI struct {
	emit.Result
	dir string
}

// addAPI drafts the files of a new kind. Where they go depends on the API without them, so that is loaded first.
func addAPI(
	ctx context.Context,
	wanted NewKind,
	ws workspace,
	tree *source.Tree,
	inputs input.Set,
	diags *diag.List,
) (addedAPI, error) {
	kind, own := scaffold.Kind(wanted), diags.Stage()
	kind.Check(own)
	if err := own.Err(); err != nil {
		return addedAPI{}, err
	}
	program, err := load.Load(ctx, loadRequest(ws, tree, inputs), diags.Stage())
	if err != nil {
		return addedAPI{}, err
	}
	existing, err := model.Build(program, model.Scope{}, ws.choices(), diags.Stage())
	if err != nil {
		return addedAPI{}, err
	}
	draft, err := scaffold.AddAPI(ws.project, tree, existing, kind, own)
	if err != nil {
		return addedAPI{}, err
	}

	added := addedAPI{dir: draft.Dir, Result: emit.Result{Files: draft.Files}}
	if draft.Unregistered {
		added.NextSteps = append(added.NextSteps, "register "+kind.Name+" and "+kind.Name+"List in the AddToScheme of "+draft.Dir)
	}
	if ws.outputs.Skips("deepcopy") {
		added.NextSteps = append(added.NextSteps, "generate the deep copies of "+draft.Dir+", since "+config.FileName+" skips them")
	}
	if ws.outputs.Skips(crd.Name) {
		added.NextSteps = append(added.NextSteps, "generate the CRD of "+kind.Name+", since "+config.FileName+" skips CRDs")
	}
	if len(ws.project.Config.Inputs) > 0 && !inputs.WouldHave(draft.Dir) {
		added.Add(listInput(ws, draft.Dir))
	}
	return added, nil
}

// listInput adds a package to the inputs in ctrlgen.yaml, or asks the user to.
func listInput(ws workspace, dir string) emit.Result {
	text, _ := os.ReadFile(ws.project.Abs(config.FileName)) // it has been read before
	edited := scaffold.AddInput(text, "./"+dir)
	if edited == nil {
		return emit.Result{NextSteps: []string{"add ./" + dir + " to the inputs in " + config.FileName}}
	}
	return emit.Result{Files: []emit.File{{Path: config.FileName, Content: edited, Verbatim: true}}}
}
