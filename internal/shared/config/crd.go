package config

import "go/token"

// CRDs tunes the types made from CRD YAML. A kind is written as Kind or Kind.group, and may end in /version.
type CRDs struct {
	// Kinds picks the kinds to generate. The default is every served version of every kind.
	Kinds []Text `yaml:"kinds"`
	// Controllers names the kinds that get a controller. The default version is the stored one.
	Controllers []Text `yaml:"controllers"`
	// Groups gives the folder of an API group. The default is the group's first label.
	Groups map[Text]Text `yaml:"groups"`
	// Overrides changes the Go that single schema paths get.
	Overrides []Override `yaml:"overrides"`
}

// Override changes the Go for one path in the schema of a kind.
type Override struct {
	Pos  token.Position
	Kind Text `yaml:"kind"`
	// Path is like .spec.ports[].name or .spec["a.b"]. The default is the kind itself.
	Path Text `yaml:"path"`
	// Name is the name of the generated type.
	Name Text `yaml:"name"`
	// Field is the name of the struct field.
	Field Text `yaml:"field"`
	// Constants maps values of an enum to the names of their constants.
	Constants map[Text]Text `yaml:"constants"`
	// Type is an existing Go type to use, such as k8s.io/api/core/v1.PodSpec.
	Type Text `yaml:"type"`
}
