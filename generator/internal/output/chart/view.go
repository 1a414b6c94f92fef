package chart

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/webhooks"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

// view is what the templates read.
type view struct {
	model.Chart
	// Name is the project's, which starts the names of the helpers.
	Name string
	// Admission is nil if the manager serves no webhook.
	Admission      *model.Admission
	Configurations []configurationView
	// CertDir is where cert-manager's certificate is mounted.
	CertDir string
	// Converted are the names of the CRDs whose conversion it serves.
	Converted []string

	// Chosen are the manager's roles with chosen namespaces, and All without.
	Chosen, All              []roleView
	LeaseRules, MetricsRules []rbacv1.PolicyRule
	MetricsReader            model.AccessRole
}

// NeedsCertManager reports whether the program takes a mounted certificate whatever its flags are.
func (v view) NeedsCertManager() bool {
	return v.Admission != nil && v.Admission.HasCertDir && !v.OwnManager
}

type roleView struct {
	model.Role
	// Project starts the names of the helpers, and Helper is the one that has the rules.
	Project, Helper      string
	IsWatched, IsRelease bool
}

func newRoleViews(project, variant string, roles []model.Role) []roleView {
	var views []roleView
	for _, role := range roles {
		v := roleView{Role: role, Project: project}
		place := "in." + role.Namespace
		switch role.Namespace {
		case model.WatchedNamespace:
			v.IsWatched = true
			place = "watched"
		case model.ReleaseNamespace:
			v.IsRelease = true
			place = "release"
		case "":
			place = "cluster"
		}
		v.Helper = project + ".rules." + variant + "." + place
		views = append(views, v)
	}
	return views
}

type configurationView struct {
	Kind, Resource string
	Hooks          []hookView
}

type hookView struct {
	webhooks.Hook
	// Fields are those that no value changes, and Selector is the JSON of the declared expressions for namespaces.
	Fields   map[string]json.RawMessage
	Selector string
}

func newView(m *model.Model, chart model.Chart) (view, error) {
	v := view{
		Chart:         chart,
		Name:          m.Deployment.Name,
		Admission:     m.Deployment.Admission,
		CertDir:       "/var/run/certificate",
		MetricsReader: model.MetricsReader(),
	}
	v.Chosen = newRoleViews(v.Name, "chosen", chart.ForChosen)
	v.All = newRoleViews(v.Name, "all", chart.ForAll)
	v.LeaseRules = []rbacv1.PolicyRule{model.LeasePermission("").PolicyRule}
	if !chart.OwnManager { // controller-runtime records each election
		v.LeaseRules = append(v.LeaseRules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}})
	}
	for _, p := range model.MetricsPermissions() {
		v.MetricsRules = append(v.MetricsRules, p.PolicyRule)
	}
	if v.Admission == nil {
		return v, nil
	}

	for _, crd := range chart.CRDs {
		if isConverted(crd) {
			v.Converted = append(v.Converted, crd.Name)
		}
	}
	for _, c := range webhooks.Configurations(v.Admission.Name, m.Webhooks) {
		configuration := configurationView{Kind: c.Kind, Resource: strings.ToLower(c.Kind) + "s"}
		for _, hook := range c.Hooks {
			fields, err := fieldsOf(hook.Entry, "clientConfig")
			if err != nil {
				return v, err
			}
			selector, err := json.Marshal(append([]metav1.LabelSelectorRequirement{}, hook.Namespaces.MatchExpressions...))
			if err != nil {
				return v, err
			}
			configuration.Hooks = append(configuration.Hooks, hookView{hook, fields, string(selector)})
		}
		v.Configurations = append(v.Configurations, configuration)
	}
	return v, nil
}

// isConverted reports whether the manager serves a CRD's conversion.
func isConverted(crd *apiextensionsv1.CustomResourceDefinition) bool {
	conversion := crd.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return false
	}
	service := conversion.Webhook.ClientConfig.Service
	return service != nil && service.Path != nil && *service.Path == admission.ConvertPath(crd.Name)
}

type crdView struct {
	Name, CRD           string
	Labels, Annotations map[string]string
	// Webhook is nil unless the manager serves the conversion, which Spec then lacks.
	Webhook *apiextensionsv1.WebhookConversion
	Spec    map[string]json.RawMessage
}

func newCRDView(v view, crd *apiextensionsv1.CustomResourceDefinition) (crdView, error) {
	definition := crdView{Name: v.Name, CRD: crd.Name, Labels: maps.Clone(crd.Labels), Annotations: map[string]string{}}
	delete(definition.Labels, "app.kubernetes.io/managed-by") // Helm sets it
	maps.Copy(definition.Annotations, crd.Annotations)
	definition.Annotations["helm.sh/resource-policy"] = "keep"
	var templated []string
	if slices.Contains(v.Converted, crd.Name) {
		definition.Webhook, templated = crd.Spec.Conversion.Webhook, []string{"conversion"}
	}
	var err error
	definition.Spec, err = fieldsOf(crd.Spec, templated...)
	return definition, err
}

// fieldsOf returns the JSON of each field of a struct, but for some.
func fieldsOf(value any, without ...string) (fields map[string]json.RawMessage, err error) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &fields)
	}
	for _, key := range without {
		delete(fields, key)
	}
	return fields, err
}
