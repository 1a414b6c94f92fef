package plan

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Prunable returns the files that may be deleted: those that are claimed, and whose header names the generator that the
// claim expects. It spares the run's inputs, such as a copy of another project's generated CRD.
func Prunable(proj *project.Project, claims []emit.Claim, inputs []string) ([]string, error) {
	var prunable []string
	for _, claim := range claims {
		consider := func(name string) error {
			if claim.Covers != nil && !claim.Covers(name) || slices.Contains(inputs, name) {
				return nil
			}
			author, err := authorOnDisk(proj.Abs(name))
			if author == project.Ctrlgen || author == claim.Upstream && author != project.User {
				prunable = append(prunable, name)
			}
			return err
		}
		var err error
		if claim.Covers == nil {
			err = consider(claim.Path)
		} else {
			err = proj.Walk(claim.Path, consider)
		}
		if err != nil {
			return nil, err
		}
	}
	return prunable, nil
}

func authorOnDisk(name string) (project.Author, error) {
	const longestHeader = 64 << 10
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return project.User, nil
	}
	if err != nil {
		return project.User, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, longestHeader))
	return project.AuthorOf(name, head), err
}

// RefuseLosses is for a run that only adds something, and reports clients that it would remove. That happens if the
// project is usually generated with inputs on the command line, which this run does not know.
func RefuseLosses(paths project.Paths, files []emit.File, changes []Change, diags *diag.List) {
	// A new group can change the folders of the others, so only names are compared.
	rendered := map[string]bool{}
	for _, file := range files {
		rendered[path.Base(file.Path)] = true
	}
	for _, change := range changes {
		lost := change.New == nil && paths.Layout.InClientDir(change.Path) && !rendered[path.Base(change.Path)]
		if lost && project.AuthorOf(change.Path, change.Old) == project.Ctrlgen {
			diags.Errorf(diag.Position{Filename: paths.Abs(change.Path)}, "this file would be removed, because no input yields it").
				Fix("if you give `ctrlgen generate` its inputs as arguments, list them under `inputs` in %s; else run it first", config.FileName)
			return
		}
	}
}
