package project

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// LeavesAlone reports whether ctrlgen.yaml says that the CRDs in a file are neither written nor checked.
func (p *Project) LeavesAlone(name string) bool {
	return slices.ContainsFunc(p.Config.CRD.LeaveAlone, func(set config.Text) bool { return covers(p.Rel(p.Abs(set.Value)), name) })
}

// covers reports whether a path or a glob names a file, or a folder above it.
func covers(pattern, name string) bool {
	for at := name; at != path.Dir(at); at = path.Dir(at) {
		matches, _ := path.Match(pattern, at) // a name that is no pattern still stands for itself
		if matches {
			return true
		}
	}
	return Within(name, pattern)
}

// checkLeftAlone warns of an entry that names nothing, since the file that it was meant for may then be replaced.
func (p *Project) checkLeftAlone(diags *diag.List) {
	for _, set := range p.Config.CRD.LeaveAlone {
		pattern := p.Rel(p.Abs(set.Value))
		matches, _ := fs.Glob(os.DirFS(p.Root), pattern) // a malformed one has none
		if len(matches) == 0 && !p.Exists(pattern) {
			diags.Warnf(set.Pos, "no file or folder matches %s, so it leaves nothing alone", set.Value).
				Fix("correct or remove it; for what only a build makes, put `# +ctrlgen:ignore` beside it")
		}
	}
}
