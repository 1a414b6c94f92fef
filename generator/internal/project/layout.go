package project

import (
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// The folders of the manifests that ctrlgen.yaml does not move.
const (
	ConfigDir  = "config"
	ManagerDir = "config/manager"
	SamplesDir = "config/samples"
	// AdmissionDir is not config/webhook, which is kubebuilder's.
	AdmissionDir = "config/admission"
)

// The files that ctrlgen rewrites in an API package, in a controller's or a webhook's package, and in the package above the controllers.
const (
	TypesFile    = "zz_generated.types.go"
	JSONFile     = "zz_generated.json.go"
	DeepCopyFile = "zz_generated.deepcopy.go"
	RegisterFile = "zz_generated.register.go"
	WiringFile   = "zz_generated.controller.go"
	WebhookFile  = "zz_generated.webhook.go"
	ListFile     = "zz_generated.controllers.go"
	// ConverterFile is not zz_generated.conversion.go, which is conversion-gen's.
	ConverterFile     = "zz_generated.converter.go"
	ConverterTestFile = "zz_generated.converter_test.go"
)

// The files that ctrlgen rewrites in the RBAC folder, and KustomizationFile in the CRD folder too.
const (
	RoleFile          = "role.yaml"
	BindingFile       = "role_binding.yaml"
	AccessFile        = "access_roles.yaml"
	KustomizationFile = "kustomization.yaml"
)

// Layout holds the folder of each output, relative to the root, with forward slashes.
type Layout struct {
	// API is where types made from CRD YAML go.
	API                                               string
	ApplyConfiguration, Clientset, Listers, Informers string
	CRD, RBAC                                         string
	// Role is the file in RBAC that ctrlgen.yaml names for the generated roles, or "".
	Role                 string
	Controllers, Manager string
	// Places and Roles have the path of each entry of crd.places and of roles in ctrlgen.yaml.
	Places, Roles []string
	// WebhookFiles have that of each entry of webhookManifests.
	WebhookFiles []string
}

// ClientDirs returns the folders of the four outputs that upstream's generators write.
func (l Layout) ClientDirs() []string {
	return []string{l.ApplyConfiguration, l.Clientset, l.Listers, l.Informers}
}

// InClientDir reports whether a path lies in one of those.
func (l Layout) InClientDir(name string) bool {
	return slices.ContainsFunc(l.ClientDirs(), func(dir string) bool { return Within(name, dir) })
}

func (p *Project) layout(outputFlag string, diags *diag.List) Layout {
	goDir := func(set config.Text, fallback string) string {
		if set.Value == "" {
			return fallback
		}
		abs := p.Abs(set.Value)
		if moduleDir, _ := config.Above(abs, "go.mod"); moduleDir != p.ModuleDir && !p.hasModule(p.Rel(moduleDir)) {
			diags.Errorf(set.Pos, "output folder %s is outside the module %s", set.Value, p.ModulePath).
				Fix("choose a folder inside the module")
			return fallback
		}
		rel := p.Rel(abs)
		if err := module.CheckImportPath(p.Import(rel)); err != nil {
			diags.Errorf(set.Pos, "Go cannot import from output folder %s: %v", set.Value, err).
				Fix("name it with letters, digits, dots, dashes and underscores")
			return fallback
		}
		return rel
	}
	// The last element of these folders becomes a package's name.
	packageDir := func(set config.Text, fallback string) string {
		dir := goDir(set, fallback)
		if name := path.Base(dir); !token.IsIdentifier(name) {
			diags.Errorf(set.Pos, "%q cannot be the name of a Go package", name).
				Fix("end the folder with an identifier, as in %s", fallback)
			return fallback
		}
		return dir
	}
	yamlDir := func(set config.Text, fallback string) string {
		if set.Value == "" {
			return fallback
		}
		rel := p.Rel(p.Abs(set.Value))
		if !filepath.IsLocal(rel) {
			diags.Errorf(set.Pos, "output folder %s is outside the project", set.Value).
				Fix("choose a folder below %s", config.FileName)
			return fallback
		}
		return rel
	}

	outputSetting := p.Config.Output
	if outputFlag != "" {
		outputSetting = config.Text{Value: outputFlag}
	}
	output, paths := goDir(outputSetting, "pkg/generated"), p.Config.Paths
	l := Layout{
		API:                goDir(paths.API, "api"),
		ApplyConfiguration: packageDir(paths.ApplyConfiguration, path.Join(output, "applyconfiguration")),
		Clientset:          packageDir(paths.Clientset, path.Join(output, "clientset/versioned")),
		Listers:            goDir(paths.Listers, path.Join(output, "listers")),
		Informers:          packageDir(paths.Informers, path.Join(output, "informers/externalversions")),
		CRD:                yamlDir(paths.CRD, ""),
		RBAC:               yamlDir(paths.RBAC, p.Rel(p.Abs(p.Config.RBACDir()))),
		Role:               yamlDir(paths.Role, ""),
		Controllers:        goDir(paths.Controllers, "internal/controller"),
		Manager:            goDir(paths.Manager, "cmd/manager"),
	}
	for _, place := range p.Config.CRD.Places {
		l.Places = append(l.Places, yamlDir(place.Path, ""))
	}
	for _, role := range p.Config.Roles {
		l.Roles = append(l.Roles, yamlDir(role.File, ""))
		p.checkPatterns(role.From, diags)
	}
	for _, manifest := range p.Config.WebhookManifests {
		l.WebhookFiles = append(l.WebhookFiles, yamlDir(manifest.File, ""))
		p.checkPatterns(manifest.From, diags)
	}
	p.checkPatterns(p.Config.Clients.From, diags)
	if l.Role != "" {
		if ext := path.Ext(l.Role); path.Dir(l.Role) != l.RBAC || ext != ".yaml" && ext != ".yml" {
			diags.Errorf(paths.Role.Pos, "%s is not a YAML file in the RBAC folder", paths.Role.Value).
				Fix("name one such as %s/role.yaml, or move the folder with paths.rbac", l.RBAC)
		}
	}
	if l.CRD == "" {
		l.CRD = config.DefaultCRDDir
		if bases := path.Join(l.CRD, "bases"); config.Holds(p.Root, "PROJECT") || isDir(p.Abs(bases)) {
			l.CRD = bases // kubebuilder's place
		}
	}

	// Each of these folders is pruned on its own, so none may hold another.
	dirs := l.ClientDirs()
	for i, set := range []config.Text{paths.ApplyConfiguration, paths.Clientset, paths.Listers, paths.Informers} {
		for j, other := range dirs {
			if i != j && set.Value != "" && (Within(other, dirs[i]) || Within(dirs[i], other)) {
				diags.Errorf(set.Pos, "output folders %s and %s overlap", dirs[i], other).
					Fix("give each output a folder of its own")
			}
		}
	}
	return l
}

// checkPatterns reports a pattern that can match no package, which would leave a role or a client short with no word.
func (p *Project) checkPatterns(patterns []config.Text, diags *diag.List) {
	for _, pattern := range patterns {
		if dir, _ := config.SplitPattern(pattern.Value); !filepath.IsLocal(dir) || !isDir(p.Abs(dir)) {
			diags.Errorf(pattern.Pos, "the project has no folder %s", dir).Fix("name its packages as in ./internal/...")
		}
	}
}

// Within reports whether the relative path name is dir, or lies below it.
func Within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// Webhooks returns the folder for the packages of new webhooks, which lies beside that of the controllers.
func (l Layout) Webhooks() string { return path.Join(path.Dir(l.Controllers), "webhook") }

// Converter returns the folder of the package that declares the conversions, which lies there too.
func (l Layout) Converter() string { return path.Join(path.Dir(l.Controllers), "conversion") }
