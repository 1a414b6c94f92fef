package config

import (
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
)

// CRD tunes the CRDs made from Go types. A kind is written as Kind or Kind.group, and a group stands for all its kinds.
type CRD struct {
	// Descriptions says which comments become descriptions. Default: DescribeAll.
	Descriptions Text `yaml:"descriptions"`
	// MaxDescriptionLength cuts longer descriptions. Default: 0, which cuts none and may not be written.
	MaxDescriptionLength int `yaml:"maxDescriptionLength"`
	// Compatible names the points in which schemas are controller-gen's, where ctrlgen's would differ.
	Compatible []Text `yaml:"compatible"`
	// Skip names the kinds that get no CRD.
	Skip []Text `yaml:"skip"`
	// Places are for the CRDs that do not go into the CRD folder.
	Places []Place `yaml:"places"`
	// LeaveAlone names files, folders and globs whose CRDs are neither written nor checked.
	LeaveAlone []Text `yaml:"leaveAlone"`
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

// DescriptionChoices returns the values of crd.descriptions.
func DescriptionChoices() []string {
	return []string{DescribeAll, DescribeToFit, DescribeOwn, DescribeNone}
}

// The values of crd.compatible.
const (
	// CompatibleMetadata gives the metadata of an embedded object no fields.
	CompatibleMetadata = "embeddedMetadata"
	// CompatibleUint32 gives a uint32 the format int32.
	CompatibleUint32 = "uint32"
	// CompatibleArrays lets an array have any length.
	CompatibleArrays = "arrays"
	// CompatibleEnums keeps the enum of a type where its field has one too.
	CompatibleEnums = "enums"
	// CompatibleMarshalers describes a type by its structure where its own MarshalJSON hides what it writes.
	CompatibleMarshalers = "marshalers"
)

// CompatiblePoints returns the values of crd.compatible.
func CompatiblePoints() []string {
	return []string{CompatibleMetadata, CompatibleUint32, CompatibleArrays, CompatibleEnums, CompatibleMarshalers}
}

// IsCompatible reports whether schemas are controller-gen's in a point.
func (c CRD) IsCompatible(point string) bool { return slices.Contains(Values(c.Compatible), point) }

// Place is a folder with a file for each of some CRDs, or one file that holds them all.
type Place struct {
	Pos   token.Position
	Path  Text   `yaml:"path"`
	Kinds []Text `yaml:"kinds"`
}

// IsYAML reports whether a path is that of a YAML file.
func IsYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// NamesKind reports whether one of some names stands for a kind.
func NamesKind(names []Text, group, kind string) bool {
	return slices.ContainsFunc(names, func(name Text) bool {
		return name.Value == group || name.Value == kind || name.Value == kind+"."+group
	})
}

// Role is a file of generated roles.
type Role struct {
	Pos  token.Position
	File Text `yaml:"file"`
	// Name is that of the role for the markers that name none. Default: the one that the file has.
	Name Text `yaml:"name"`
	// From are the patterns of the packages whose markers feed it. Default: all.
	From []Text `yaml:"from"`
	// FreestandingOnly leaves out the markers in a declaration and in its doc comment, as controller-gen does.
	FreestandingOnly bool `yaml:"freestandingOnly"`
}

// WebhookManifest is a file of generated webhook configurations.
type WebhookManifest struct {
	Pos  token.Position
	File Text `yaml:"file"`
	// From are the patterns of the packages whose markers feed it. Default: all.
	From []Text `yaml:"from"`
}

// Clients tunes the clientset, listers, informers and apply configurations.
type Clients struct {
	// Kinds is ClientsForAll or ClientsForMarked. Default: ClientsForAll.
	Kinds Text `yaml:"kinds"`
	// From are the patterns of the project's packages that get clients. Default: all inputs.
	From []Text `yaml:"from"`
	// ExternalApplyConfigurations maps a type, as import/path.Name, to the package of its apply configuration.
	ExternalApplyConfigurations map[Text]Text `yaml:"externalApplyConfigurations"`
	// CodeGenerator is the release whose exported API the clients have, such as v0.35. Default: that of client-go.
	CodeGenerator Text `yaml:"codeGenerator"`
	// Omit names the parts that upstream's generators write only on request, or never, and that the project does without.
	Omit []Text `yaml:"omit"`
}

// CodeGenerators returns the values of clients.codeGenerator, the newest first.
func CodeGenerators() []string { return []string{"v0.37", "v0.36", "v0.35", "v0.34"} }

// Release returns the minor version of the code-generator that the clients follow, which is never above that of client-go.
func (c Clients) Release(clientGo int) int {
	minor, err := strconv.Atoi(strings.TrimPrefix(c.CodeGenerator.Value, "v0."))
	if err != nil {
		return clientGo // it is not set
	}
	return min(minor, clientGo)
}

// The values of clients.omit.
const (
	// OmitExtract is the Extract functions of apply configurations.
	OmitExtract = "extract"
	// OmitFake is the fake clientset.
	OmitFake = "fake"
	// OmitStatusSwitch is the fake clientset's method of that name.
	OmitStatusSwitch = "withStatusSubresource"
)

// OptionalParts returns the values of clients.omit.
func OptionalParts() []string { return []string{OmitExtract, OmitFake, OmitStatusSwitch} }

// Omits reports whether the project does without a part of the clients.
func (c Clients) Omits(part string) bool { return slices.Contains(Values(c.Omit), part) }

// The values of clients.kinds.
const (
	ClientsForAll = "all"
	// ClientsForMarked is for the kinds that +genclient or +kubebuilder:ac:generate asks for.
	ClientsForMarked = "marked"
)

// ClientKindChoices returns the values of clients.kinds.
func ClientKindChoices() []string { return []string{ClientsForAll, ClientsForMarked} }

// Covers reports whether one of some patterns, such as ./internal/..., matches a folder. No patterns match all.
func Covers(patterns []Text, dir string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern Text) bool {
		base, below := SplitPattern(pattern.Value)
		return dir == base || below && (base == "." || strings.HasPrefix(dir, base+"/"))
	})
}

// SplitPattern returns the folder of a package pattern, and whether the pattern matches those below it too.
func SplitPattern(pattern string) (dir string, below bool) {
	dir, below = strings.CutSuffix(pattern, "/...")
	return path.Clean(dir), below
}
