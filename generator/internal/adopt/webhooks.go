package adopt

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// usualWebhookFile is where controller-gen writes unless it is told otherwise.
const usualWebhookFile = "config/webhook/manifests.yaml"

// webhookFindings are about the configurations that webhook markers give.
type webhookFindings struct {
	Outcome
	settings []webhookSettings
	// replaced are the runs of controller-gen whose configurations are taken over.
	replaced []command
}

func findWebhooks(repo Repository, s scripts) webhookFindings {
	var f webhookFindings
	hasMarkers := slices.ContainsFunc(repo.Source.Files(), func(file *source.File) bool { return file.HasMarker("kubebuilder:webhook") })
	verdicts := map[string]bool{}
	for _, r := range s.runs {
		file := cmp.Or(r.redirect, path.Join(r.outputOf("webhook"), path.Base(usualWebhookFile)))
		set := webhookSettings{File: file, From: r.patterns(repo.Project)}
		if slices.Contains(set.From, "./...") {
			set.From = nil
		}
		switch _, judged := verdicts[file]; {
		case !r.has("webhook"):
			continue
		case judged:
		case slices.Contains(repo.Project.Files, file):
			verdicts[file] = f.judge(repo, s, set)
		case !hasMarkers && file == usualWebhookFile: // the project's first marker will give it
			f.settings = append(f.settings, set)
			verdicts[file] = true
		}
		if verdicts[file] {
			f.replaced = append(f.replaced, r.command)
		}
	}
	if _, judged := verdicts[usualWebhookFile]; !judged && slices.Contains(repo.Project.Files, usualWebhookFile) {
		f.judge(repo, s, webhookSettings{File: usualWebhookFile})
	}
	return f
}

// judge takes a file over if the markers give just what it holds, and reports whether it did.
func (f *webhookFindings) judge(repo Repository, s scripts, set webhookSettings) bool {
	var diags diag.List
	marked := declare.ReadMarkedWebhooks(repo.Source, texts(set.From), &diags)
	held, readable := readWebhooks(read(repo.Project, set.File))
	order := mutatingOrder(held)
	held.Sort()

	left := Item{Path: set.File}
	switch patcher, patched := s.patcher(set.File); {
	case diags.Failed():
		left.Message = "ctrlgen reports faults in the webhook markers"
	case readable && sameWebhooks(held, marked):
		f.settings = append(f.settings, set)
		f.Taken = append(f.Taken, Item{Path: set.File, Message: count(len(held.Mutating.Webhooks)+len(held.Validating.Webhooks), "webhook")})
		if order != mutatingOrder(marked) {
			f.Changes = append(f.Changes, Item{Path: set.File, Message: "the mutating webhooks run in the order of their names, as with today's controller-gen"})
		}
		return true
	case patched:
		left.Message = fmt.Sprintf("%s:%d patches it afterwards", patcher.file, patcher.line)
	default:
		left.Message = "it is not what the webhook markers give, so it is either edited or stale"
	}
	f.Left = append(f.Left, left)
	return false
}

// readWebhooks reports false for a file that holds anything but one configuration of each kind.
func readWebhooks(content []byte) (held declare.MarkedWebhooks, ok bool) {
	for _, document := range project.SplitDocuments(content) {
		var head metav1.TypeMeta
		err := yaml.Unmarshal(document.Text, &head)
		switch {
		case err != nil:
		case head.Kind == "MutatingWebhookConfiguration" && held.Mutating.Kind == "":
			err = yaml.UnmarshalStrict(document.Text, &held.Mutating)
		case head.Kind == "ValidatingWebhookConfiguration" && held.Validating.Kind == "":
			err = yaml.UnmarshalStrict(document.Text, &held.Validating)
		case head.Kind != "":
			return held, false
		}
		if err != nil {
			return held, false
		}
	}
	return held, true
}

func mutatingOrder(w declare.MarkedWebhooks) string {
	var names []string
	for _, hook := range w.Mutating.Webhooks {
		names = append(names, hook.Name)
	}
	return strings.Join(names, " ")
}

func sameWebhooks(held, marked declare.MarkedWebhooks) bool {
	if len(marked.Mutating.Webhooks) == 0 {
		marked.Mutating = registrationv1.MutatingWebhookConfiguration{}
	}
	if len(marked.Validating.Webhooks) == 0 {
		marked.Validating = registrationv1.ValidatingWebhookConfiguration{}
	}
	return equality.Semantic.DeepEqual(held, marked)
}
