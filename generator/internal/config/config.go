// Package config reads ctrlgen.yaml.
package config

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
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
}

// CRD tunes the CRDs made from Go types.
type CRD struct {
	// Descriptions says which comments become descriptions. Default: DescribeAll.
	Descriptions Text `yaml:"descriptions"`
}

// The values of crd.descriptions.
const (
	DescribeAll = "all"
	// DescribeOwn leaves out the comments of imported types.
	DescribeOwn  = "own"
	DescribeNone = "none"
	// DescribeToFit takes for each CRD the first of all, own and none that kubectl apply can send.
	DescribeToFit = "fit"
)

func (c Config) validate(diags *diag.List) {
	allowed := []string{DescribeAll, DescribeToFit, DescribeOwn, DescribeNone}
	if set := c.CRD.Descriptions; set.Pos.IsValid() && !slices.Contains(allowed, set.Value) {
		diags.Errorf(set.Pos, "unknown value %q for descriptions", set.Value).Fix("%s", diag.Choose(set.Value, allowed))
	}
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
	Pos   diag.Position
}
