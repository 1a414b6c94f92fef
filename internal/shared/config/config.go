// Package config declares the keys of ctrlgen.yaml, and finds a project's root and its manifests by them.
// The generator, ctrlgen dev and the test harness share it.
package config

import (
	"fmt"
	"go/token"

	"go.yaml.in/yaml/v3"
)

// FileName is the name of the configuration file, which also marks a project's root.
const FileName = "ctrlgen.yaml"

// Config is the content of ctrlgen.yaml. Every key is optional, and paths are relative to the file.
type Config struct {
	// Inputs are Go package patterns, CRD files and folders of CRD files.
	Inputs []Text `yaml:"inputs"`
	// Header names the file whose text starts every Go file.
	Header Text `yaml:"header"`
	// Output is the folder above the clientset, listers, informers and apply configurations.
	Output Text `yaml:"output"`
	// Paths moves single outputs.
	Paths Paths `yaml:"paths"`
	// Skip names outputs that the project does without.
	Skip []Text `yaml:"skip"`
	// CRDs tunes the types made from CRD YAML.
	CRDs CRDs `yaml:"crds"`
	// CRD tunes the CRDs made from Go types.
	CRD CRD `yaml:"crd"`
	// IgnoreMarkers names markers, without the plus sign, whose spelling and place are not checked.
	IgnoreMarkers []Text `yaml:"ignoreMarkers"`
	// UnknownMarkers says what a misspelt marker is, or one of a kind on a type that is none. Default: RefuseUnknown.
	UnknownMarkers Text `yaml:"unknownMarkers"`
	// IgnoreWarnings are not shown, and do not fail a strict run.
	IgnoreWarnings []IgnoredWarning `yaml:"ignoreWarnings"`
	// Modules are the folders of nested modules that are part of the project.
	Modules []Text `yaml:"modules"`
	// Roles are the files of generated roles. The first is the manager's.
	Roles []Role `yaml:"roles"`
	// RBAC tunes the generated roles.
	RBAC RBAC `yaml:"rbac"`
	// WebhookManifests are the files that +kubebuilder:webhook markers give.
	WebhookManifests []WebhookManifest `yaml:"webhookManifests"`
	// Clients tunes the four client outputs.
	Clients Clients `yaml:"clients"`
	// Compat tunes the check for breaking changes.
	Compat Compat `yaml:"compat"`
}

// RBAC tunes the generated roles.
type RBAC struct {
	Pos token.Position
	// LeastPrivilege gives Roles for the namespaces that markers and the manager's Deployment name. Default: one ClusterRole.
	LeastPrivilege bool `yaml:"leastPrivilege"`
	// AccessRoles writes a viewer and an editor role for each kind.
	AccessRoles bool `yaml:"accessRoles"`
	// Aggregate adds those to Kubernetes' view, edit and admin. It needs AccessRoles.
	Aggregate bool `yaml:"aggregate"`
}

// Compat holds the settings of `ctrlgen compat`.
type Compat struct {
	// Accept are the findings that fail no run.
	Accept []Accepted `yaml:"accept"`
}

// Accepted is a change of the API that is made on purpose.
type Accepted struct {
	Pos token.Position
	// Finding is its ID.
	Finding Text `yaml:"finding"`
	Reason  Text `yaml:"reason"`
}

// The values of unknownMarkers.
const (
	RefuseUnknown = "error"
	WarnOfUnknown = "warn"
)

// UnknownMarkerChoices returns the values of unknownMarkers.
func UnknownMarkerChoices() []string { return []string{RefuseUnknown, WarnOfUnknown} }

// IgnoredWarning names a warning that cannot be silenced by a comment beside it.
type IgnoredWarning struct {
	Pos token.Position
	// Text is a part of the message.
	Text Text `yaml:"text"`
	// File is the file or the folder that it is about. Default: any.
	File Text `yaml:"file"`
}

// Paths holds the folder of each output that is not in its default place.
type Paths struct {
	API                Text `yaml:"api"`
	ApplyConfiguration Text `yaml:"applyconfiguration"`
	Clientset          Text `yaml:"clientset"`
	Listers            Text `yaml:"listers"`
	Informers          Text `yaml:"informers"`
	CRD                Text `yaml:"crd"`
	RBAC               Text `yaml:"rbac"`
	Role               Text `yaml:"role"`
	Controllers        Text `yaml:"controllers"`
	Manager            Text `yaml:"manager"`
}

// Text is a string with the place where it was written.
type Text struct {
	Value string
	Pos   token.Position
}

// UnmarshalYAML is for [Read], which keeps no positions.
func (t *Text) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: this must be a single value", node.Line)}}
	}
	t.Value = node.Value
	return nil
}

// Values returns the strings of some texts.
func Values(texts []Text) []string {
	values := make([]string, len(texts))
	for i, text := range texts {
		values[i] = text.Value
	}
	return values
}
