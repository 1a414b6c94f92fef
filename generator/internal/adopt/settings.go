package adopt

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// settings are the keys of ctrlgen.yaml that adopting can set, in the order that they are written.
type settings struct {
	Modules        []string          `yaml:"modules,omitempty,flow"`
	Inputs         []string          `yaml:"inputs,omitempty"`
	Header         string            `yaml:"header,omitempty"`
	Skip           []string          `yaml:"skip,omitempty,flow"`
	Output         string            `yaml:"output,omitempty"`
	Paths          map[string]string `yaml:"paths,omitempty"`
	Clients        clientSettings    `yaml:"clients,omitempty"`
	CRD            crdSettings       `yaml:"crd,omitempty"`
	Roles          []roleSettings    `yaml:"roles,omitempty"`
	Webhooks       []webhookSettings `yaml:"webhookManifests,omitempty"`
	UnknownMarkers string            `yaml:"unknownMarkers,omitempty"`
}

type clientSettings struct {
	Kinds         string            `yaml:"kinds,omitempty"`
	From          []string          `yaml:"from,omitempty"`
	External      map[string]string `yaml:"externalApplyConfigurations,omitempty"`
	CodeGenerator string            `yaml:"codeGenerator,omitempty"`
	Omit          []string          `yaml:"omit,omitempty,flow"`
}

type crdSettings struct {
	Descriptions         string          `yaml:"descriptions,omitempty"`
	MaxDescriptionLength int             `yaml:"maxDescriptionLength,omitempty"`
	Compatible           []string        `yaml:"compatible,omitempty,flow"`
	Places               []placeSettings `yaml:"places,omitempty"`
	Skip                 []string        `yaml:"skip,omitempty"`
	LeaveAlone           []string        `yaml:"leaveAlone,omitempty"`
}

type placeSettings struct {
	Path  string   `yaml:"path"`
	Kinds []string `yaml:"kinds,flow"`
}

type roleSettings struct {
	File             string   `yaml:"file"`
	Name             string   `yaml:"name"`
	From             []string `yaml:"from,omitempty"`
	FreestandingOnly bool     `yaml:"freestandingOnly,omitempty"`
}

type webhookSettings struct {
	File string   `yaml:"file"`
	From []string `yaml:"from,omitempty"`
}

// explanations stand above the keys whose names do not say enough.
func explanations() map[string]string {
	return map[string]string{
		"modules":        "Nested modules that are part of this project.",
		"skip":           "Outputs that the project does without, or that another tool writes.",
		"roles":          "The roles that +kubebuilder:rbac markers feed. The first is the manager's.",
		"unknownMarkers": "Some markers are misspelt. Remove this line once the warnings are fixed.",
	}
}

// SurveyConfig returns the ctrlgen.yaml under which a repository is read, before anything is known of its outputs.
func SurveyConfig(modules, inputs []string) ([]byte, error) {
	s := settings{Modules: modules, Inputs: inputs, UnknownMarkers: config.WarnOfUnknown}
	s.placeClients(nil)
	return s.marshal()
}

// Config returns the content of ctrlgen.yaml.
func (f *Findings) Config() ([]byte, error) {
	s := settings{Inputs: f.code.inputs, Header: f.code.header, Clients: f.clients.settings, Roles: f.roles.settings, Paths: map[string]string{}}
	s.Webhooks = f.webhooks.settings
	for _, module := range f.repo.Project.Modules {
		s.Modules = append(s.Modules, module.Dir)
	}
	s.skipUnless(f.code.deepCopies, "deepcopy")
	s.skipUnless(f.code.registers, "register")
	s.placeClients(f.clients.dirs)
	s.skipUnless(len(f.crds.outputs) > 0, "crd")
	s.skipUnless(!f.roles.skip, "rbac")
	if len(f.crds.outputs) > 0 {
		s.CRD = f.crds.settings
		s.CRD.Skip = f.amongInputs(s.CRD.Skip)
	}
	if f.crds.dir != "" {
		s.Paths["crd"] = f.crds.dir
	}
	if f.WarnOfUnknown {
		s.UnknownMarkers = config.WarnOfUnknown
	}
	return s.marshal()
}

// amongInputs leaves out the names of the kinds whose packages are no inputs.
func (f *Findings) amongInputs(names []string) []string {
	var known []string
	for _, kind := range f.repo.API.Kinds() {
		if config.Covers(texts(f.code.inputs), f.repo.Project.Rel(kind.Package.Dir)) {
			known = append(known, kind.Kind+"."+kind.Package.Group)
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(known, name) })
}

func (s *settings) skipUnless(has bool, output string) {
	if !has {
		s.Skip = append(s.Skip, output)
	}
}

// placeClients names one folder for all client outputs if they lie in it as usual, and otherwise each one's own.
func (s *settings) placeClients(dirs map[string]string) {
	var parents []string
	for _, o := range clientOutputs() {
		dir, has := dirs[o.name]
		s.skipUnless(has, o.name)
		if has {
			parents = append(parents, strings.TrimSuffix(dir, "/"+o.usualDir))
		}
	}
	isUsual := func(o clientOutput) bool {
		return dirs[o.name] == "" || dirs[o.name] == path.Join(parents[0], o.usualDir)
	}
	if len(dirs) > 1 && !slices.ContainsFunc(clientOutputs(), func(o clientOutput) bool { return !isUsual(o) }) {
		s.Output = parents[0]
		return
	}
	maps.Copy(s.Paths, dirs)
}

func (s *settings) marshal() ([]byte, error) {
	var root yaml.Node
	if err := root.Encode(s); err != nil {
		return nil, err
	}
	for i := 0; i < len(root.Content); i += 2 {
		key := root.Content[i]
		key.HeadComment = explanations()[key.Value]
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&root), encoder.Close())
	return text.Bytes(), err
}
