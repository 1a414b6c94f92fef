package model

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
)

// Webhook is an admission webhook whose declarations are resolved.
type Webhook struct {
	*declare.Webhook
	// Of is the kind that it admits. It is nil after an error.
	Of      *Kind
	Lookups []Lookup

	// Optional is true if a request that gets no verdict is allowed. Timeout is zero for the API server's default.
	Optional bool
	Timeout  time.Duration
	// Namespaces and Objects select everything unless they are declared.
	Namespaces, Objects *metav1.LabelSelector
}

// Lookup is a kind that a webhook reads, with its name in Deps.
type Lookup struct {
	Field string
	Of    *Kind
}

// Defaults is true if it changes objects.
func (w *Webhook) Defaults() bool { return w.Admits.Args.Default }

// Validates is true if it judges writes or deletions.
func (w *Webhook) Validates() bool { return w.Admits.Args.Validate || w.Admits.Args.ValidateDelete }

// AdmitsBuiltIn reports whether the manager, or the cluster under it, may need an object of its kind in order to start.
func (w *Webhook) AdmitsBuiltIn() bool { return strings.HasPrefix(w.Of.Package.PkgPath, BuiltinModule) }

// Permissions returns what its lookups need.
func (w *Webhook) Permissions() []Permission {
	var permissions []Permission
	for _, lookup := range w.Lookups {
		p := allow(lookup.Of.Package.Group, lookup.Of.Plural, "get", "list")
		if lookup.Of.Namespaced && w.Of.Namespaced {
			p.Reach = ReachAdmitted
		}
		p.Dir = w.Package.Dir
		permissions = append(permissions, p)
	}
	return permissions
}

// Admission is how the API server reaches a project's webhooks.
type Admission struct {
	// Name is that of the two configurations, the Service and the Secret on a cluster. The last two lie in Namespace.
	Name, Namespace string
	// ManifestName is what the manifests have in the place of Name, for a kustomization may add to it.
	ManifestName string
	// Kustomization is the user's that deploys the manager, or "".
	Kustomization string
	// Selector holds the labels of the manager's Pods, and Port is where they serve.
	Selector map[string]string
	Port     int
	// Role grants the Secret, and Account is the manager's. Both are named as on a cluster. Role is empty unless it lacks a binding.
	Role    string
	Account Account
	// InKustomization is true if a kustomization of the user's installs the manifests.
	InKustomization bool
	// IsNew is true if no earlier run has written them.
	IsNew bool
	// HasCertDir is true if the Deployment or the program gives the manager a mounted certificate.
	HasCertDir bool
}

// ServiceFile is the one among the webhooks' manifests that is written whatever the project skips.
const ServiceFile = "service.yaml"

// These are the kinds of the two configurations.
const (
	MutatingConfiguration   = "MutatingWebhookConfiguration"
	ValidatingConfiguration = "ValidatingWebhookConfiguration"
)

// Configuration names a webhook configuration on a cluster.
type Configuration struct{ Kind, Name string }

// Permissions returns what the manager needs to keep the certificate of some webhooks and conversions. Each names its object.
func (a Admission) Permissions(webhooks []*Webhook, conversions Conversions) []Permission {
	if a.HasCertDir {
		return nil
	}
	const registration = "admissionregistration.k8s.io"
	secret := allow("", "secrets", "get", "watch", "create", "patch")
	secret.Namespace = a.Namespace
	permissions := []Permission{secret}
	for _, w := range webhooks {
		if w.Defaults() {
			permissions = append(permissions, allow(registration, "mutatingwebhookconfigurations", "get", "watch", "patch"))
		}
		if w.Validates() {
			permissions = append(permissions, allow(registration, "validatingwebhookconfigurations", "get", "watch", "patch"))
		}
	}
	for i := range permissions {
		permissions[i].ResourceNames = []string{a.Name}
	}
	for _, c := range conversions.Served() {
		permissions = append(permissions, c.allowOnCRD("", "get", "watch", "patch"))
	}
	return permissions
}

// WebhookFile is where the configurations of some +kubebuilder:webhook markers go.
type WebhookFile struct {
	declare.MarkedWebhooks
	Path string
	// Licence is the comment that the file has at its top, and keeps.
	Licence []byte
	// Adopts is true if the file may be replaced although it has no header.
	Adopts bool
}
