// Package chart writes a project's Helm chart: once the files that are then the user's, and on every run the templates
// of its CRDs, roles and webhooks.
package chart

import (
	"context"
	"path"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Name is that of the output.
const Name = "chart"

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{Name}, Needs: output.CRDs | output.Controllers, Render: render}
}

// userFiles are written when the chart is added, and never again. Their templates are named like them.
var userFiles = []string{
	project.ChartFile, "values.yaml", "values.schema.json", "templates/_helpers.tpl", "templates/deployment.yaml",
	"templates/serviceaccount.yaml", "templates/metrics.yaml", "templates/networkpolicy.yaml",
	"templates/poddisruptionbudget.yaml", "templates/certificate.yaml",
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	var result emit.Result
	for _, chart := range r.Deployment.Charts {
		v, err := newView(r.Model, chart)
		if err != nil {
			return result, err
		}
		files, err := renderGenerated(v)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, files...)
		result.Owns = append(result.Owns, emit.Claim{Path: path.Join(chart.Dir, project.ChartTemplates), Covers: func(string) bool { return true }})
		if !chart.IsNew {
			continue
		}
		for _, name := range userFiles {
			file, err := renderFile(chart, name, name, v)
			if err != nil {
				return result, err
			}
			file.Once = true
			result.Files = append(result.Files, file)
		}
		result.NextSteps = append(result.NextSteps, nextSteps(v)...)
	}
	return result, nil
}

func renderGenerated(v view) ([]emit.File, error) {
	names := []string{"_manager.tpl", "rbac.yaml", "access.yaml"}
	if v.Admission != nil {
		names = append(names, "webhooks.yaml")
	}
	var files []emit.File
	for _, name := range names {
		name = path.Join(project.ChartTemplates, name)
		file, err := renderFile(v.Chart, name, name, v)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	for _, crd := range v.CRDs {
		definition, err := newCRDView(v, crd)
		if err != nil {
			return nil, err
		}
		name := path.Join(project.ChartTemplates, "crds", crd.Spec.Group+"_"+crd.Spec.Names.Plural+".yaml")
		file, err := renderFile(v.Chart, name, path.Join(project.ChartTemplates, "crd.yaml"), definition)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func renderFile(chart model.Chart, name, template string, data any) (emit.File, error) {
	content, err := emit.ParseChart("chart/" + template + ".tmpl").Text(data)
	return emit.File{Path: path.Join(chart.Dir, name), Content: content}, err
}

func nextSteps(chart view) []string {
	steps := []string{"put your image in " + path.Join(chart.Dir, "values.yaml") + ", and any arguments, volumes and rules that you deploy by hand"}
	if len(chart.LeftOut) > 0 {
		steps = append(steps, "install these CRDs before the chart, or move their YAML into the project's CRD folder for it to hold them: "+
			strings.Join(chart.LeftOut, ", "))
	}
	if len(chart.OtherRoles) > 0 {
		steps = append(steps, "add templates for the roles that your manifests do not bind to the manager: "+strings.Join(chart.OtherRoles, ", "))
	}
	if chart.NeedsCertManager() {
		steps = append(steps, "set WebhookCertDir to "+chart.CertDir+", where the chart mounts cert-manager's certificate")
	}
	if !chart.OwnManager {
		steps = append(steps, "check that your manager takes the flags in "+path.Join(chart.Dir, project.ChartTemplates, "_manager.tpl")+
			", and add templates for any webhooks that controller-runtime serves")
	}
	return steps
}
