package generator

import (
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdgen"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// findPrunable lists the generated files of the selected outputs. Those that were not rendered again will go.
func (r *run) findPrunable() error {
	apiDirs := r.proj.APIDirs()
	for _, s := range r.proj.Sources {
		if selected := s.IsDeepCopy() && r.selected.has(outputDeepCopy) || s.IsRegister() && r.selected.has(outputRegister); !selected {
			continue
		}
		// An API package that is not among this run's inputs keeps its files.
		abandoned := s.Author == project.Ctrlgen && (!slices.Contains(apiDirs, s.Dir()) || slices.Contains(r.output.Prunable, path.Join(s.Dir(), project.TypesFile)))
		if abandoned || slices.Contains(r.inputs.dirs, s.Dir()) {
			r.output.Prunable = append(r.output.Prunable, s.Path)
		}
	}

	for _, output := range []struct {
		name, dir string
		upstream  project.Author
	}{
		{outputApplyConfiguration, r.proj.Layout.ApplyConfiguration, project.ApplyGen},
		{outputClientset, r.proj.Layout.Clientset, project.ClientGen},
		{outputListers, r.proj.Layout.Listers, project.ListerGen},
		{outputInformers, r.proj.Layout.Informers, project.InformerGen},
	} {
		if !r.selected.has(output.name) {
			continue
		}
		err := r.proj.Walk(output.dir, func(rel string) error {
			// ctrlgen writes nothing for internal versions, so it does not take those over.
			if path.Ext(rel) != ".go" || strings.Contains(rel, "/internalversion/") || strings.HasPrefix(path.Base(rel), "zz_generated.") {
				return nil
			}
			author, err := authorOnDisk(r.proj.Abs(rel))
			if author == project.Ctrlgen || author == output.upstream {
				r.output.Prunable = append(r.output.Prunable, rel)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func authorOnDisk(name string) (project.Author, error) {
	const longestHeader = 64 << 10
	file, err := os.Open(name)
	if err != nil {
		return project.User, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, longestHeader))
	return project.AuthorOf(name, head), err
}

// takeOverCRDs lets controller-gen's CRDs be replaced, and ours be pruned.
func (r *run) takeOverCRDs(existing []crdgen.Existing) {
	if !r.selected.has(outputCRD) {
		return
	}
	for _, e := range existing {
		if !e.Ours {
			if slices.ContainsFunc(r.crds, func(c crdgen.CRD) bool { return c.Spec.Group == e.Group && c.Spec.Names.Kind == e.Kind }) {
				r.output.Adopted = append(r.output.Adopted, e.Path)
			}
		} else if !r.api.MayDeclare(e.Group) {
			r.output.Prunable = append(r.output.Prunable, e.Path)
		}
	}
}

var groupName = regexp.MustCompile(`\+groupName="?([\w.-]+)`)

// keepLicence carries over the header of the files that are taken over from upstream's generators. It goes into a file
// of its own, so that later output depends on input and not on earlier output.
func (r *run) keepLicence() {
	if r.opts.Header != "" || r.proj.Config.Header.Value != "" || exists(r.proj.Abs(project.DefaultHeader)) {
		return
	}
	if r.proj.Licence = r.proj.InheritedLicence(); r.proj.Licence != "" {
		r.output.Files = append(r.output.Files, emit.File{Path: project.DefaultHeader, Content: []byte(r.proj.Licence + "\n"), Once: true})
	}
}
