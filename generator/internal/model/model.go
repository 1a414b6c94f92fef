// Package model holds all that a run knows of a project: its kinds, read from either marker dialect, its CRDs, its
// controllers and how they are deployed. Every output reads it, and nothing else, so no two of them can disagree.
package model

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Model is the input of every output.
type Model struct {
	Paths project.Paths
	API   *API
	// Faulty is true if a fault of the API has been reported.
	Faulty  bool
	Clients Clients
	Earlier Earlier

	// The rest is set only for the outputs that say that they need it.
	CRDs        CRDs
	Controllers []*Controller
	Webhooks    []*Webhook
	// Conversions are those that the manager has work with.
	Conversions Conversions
	// WebhookFiles are for the webhooks that another framework serves.
	WebhookFiles []WebhookFile
	// Manager is nil if the project has no list of controllers.
	Manager    *Manager
	Deployment Deployment
}

// Clients says which of the client outputs the project has, whether or not this run writes them.
type Clients struct {
	ApplyConfiguration, Clientset, Listers bool
	// Extract, Fake and StatusSwitch are true for the Extract functions, the fake clientset and its WithStatusSubresource.
	Extract, Fake, StatusSwitch bool
	// ClientGo is the minor version of the client-go that they must build with.
	ClientGo int
	// Release is that of the code-generator whose exported API they have.
	Release int
	// External maps another module's type, as import/path.Name, to the package of its apply configuration.
	External map[string]string
}

// Earlier describes the Go files that generators have left in the project, outside the client outputs.
type Earlier struct {
	Files []project.File
	// InputDirs are the API packages that the run generates for. KeptDirs are the others that stay API packages.
	InputDirs, KeptDirs []string
}

// Has reports whether there is a file at a path.
func (e Earlier) Has(name string) bool {
	return slices.ContainsFunc(e.Files, func(file project.File) bool { return file.Path == name })
}

// InAPI returns the files of some sort that the run speaks for: those in its input packages, and ctrlgen's own in
// what is no longer an API package.
func (e Earlier) InAPI(ofSort func(project.File) bool) []project.File {
	var files []project.File
	for _, file := range e.Files {
		abandoned := file.Author == project.Ctrlgen && !slices.Contains(e.KeptDirs, file.Dir())
		if ofSort(file) && (abandoned || slices.Contains(e.InputDirs, file.Dir())) {
			files = append(files, file)
		}
	}
	return files
}

// CRDs are the definitions that are generated from the project's Go kinds.
type CRDs struct {
	// All are sorted by name.
	All []CRD
	// Earlier are ctrlgen's CRD files of the groups that the run speaks for.
	Earlier []project.File
	// Bundles are the files that hold several of them.
	Bundles []Bundle
	// Stale are the files with a generated copy of one that is out of date, and that the run does not write.
	Stale []string
}

// Bundle is a file of several documents.
type Bundle struct {
	Path  string
	Parts []BundlePart
}

// BundlePart is the name of a generated CRD, or else text that stays as it is.
type BundlePart struct {
	CRD  string
	Text []byte
}

// CRD is the definition of a resource.
type CRD struct {
	*apiextensionsv1.CustomResourceDefinition
	// Kinds holds the kind of each of Spec.Versions.
	Kinds []*Kind
	// Conversion is nil unless a marker asks for one.
	Conversion *Conversion
	// PatchedWebhook is true if a kustomize patch of the user's gives it a conversion webhook, which the definition lacks.
	PatchedWebhook bool
	// JSON is the definition as it is written.
	JSON []byte
	// Files are those that hold it alone. Replaced are those of them that hold a generated CRD of the resource already.
	Files, Replaced []string
}
