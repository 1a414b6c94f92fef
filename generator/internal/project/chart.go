package project

import (
	"os"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

const (
	// ChartFile makes a folder a Helm chart.
	ChartFile = "Chart.yaml"
	// ChartTemplates is the folder of a chart that ctrlgen rewrites.
	ChartTemplates = "templates/generated"
	// chartAnnotation names the project whose chart it is. Users' charts hold it, so it never changes.
	chartAnnotation = "ctrlgen.dev/project"
)

// NewChartDir returns where a project's first chart goes.
func (p Paths) NewChartDir() string { return path.Join("charts", p.Name()) }

// findCharts returns the folders of the charts that name this project.
func (p *Project) findCharts(diags *diag.List) (dirs []string) {
	all := slices.DeleteFunc(slices.Clone(p.Files), func(name string) bool { return path.Base(name) != ChartFile })
	for _, name := range all {
		var chart struct{ Annotations map[string]yaml.Node }
		content, _ := os.ReadFile(p.Abs(name)) // Helm reports one that cannot be read
		err := yaml.Unmarshal(content, &chart)
		dir, owner := path.Dir(name), chart.Annotations[chartAnnotation]
		isDependency := path.Base(path.Dir(dir)) == "charts" && slices.Contains(all, path.Join(dir, "../..", ChartFile))
		pos := diag.Position{Filename: p.Abs(name), Line: owner.Line, Column: owner.Column}
		switch {
		case owner.Value == p.Name():
			dirs = append(dirs, dir)
		case isDependency:
		case owner.Value != "":
			diags.Warnf(pos, "this chart is not kept current, for it is that of the project %s", owner.Value).
				Fix("if the project has been renamed, write %s here and in the names of the chart's helpers", p.Name())
		case err != nil && isDir(p.Abs(path.Join(dir, ChartTemplates))):
			diags.Errorf(pos, "%v", err).Fix("fix the YAML syntax")
		}
	}
	return dirs
}

// inGeneratedTemplates reports whether a file is one of those that ctrlgen rewrites in a chart, of whichever project.
func inGeneratedTemplates(name string) bool {
	return strings.Contains("/"+name, "/"+ChartTemplates+"/")
}
