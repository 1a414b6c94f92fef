package project

import (
	"path"
	"slices"
	"strings"
)

// File is a file of the project, known by its path and by the generator that its header names.
type File struct {
	// Path is relative to the project's root, with forward slashes.
	Path   string
	Author Author
}

// Dir returns the folder of the file, relative to the root.
func (f File) Dir() string { return path.Dir(f.Path) }

// IsDeepCopy reports whether a generator wrote the file to hold deep copy methods.
func (f File) IsDeepCopy() bool {
	return f.Author == DeepCopyGen ||
		f.Author == ControllerGen && strings.Contains(path.Base(f.Path), "deepcopy") ||
		f.isOurs(DeepCopyFile)
}

// IsRegister reports whether a generator wrote the file to register the package's types.
func (f File) IsRegister() bool {
	return f.Author == RegisterGen || f.isOurs(RegisterFile)
}

// IsTypes reports whether ctrlgen made the file from CRD YAML.
func (f File) IsTypes() bool { return f.isOurs(TypesFile) || f.isOurs(JSONFile) }

// IsWiring reports whether ctrlgen wrote the file to set up a controller, a webhook, the conversions, or all of them.
func (f File) IsWiring() bool { return f.Author == Ctrlgen && IsWiringName(f.Path) }

// IsWiringName reports whether a file is named like those, whoever wrote it.
func IsWiringName(name string) bool {
	return slices.Contains([]string{WiringFile, WebhookFile, ConverterFile, ListFile}, path.Base(name))
}

func (f File) isOurs(base string) bool {
	return f.Author == Ctrlgen && path.Base(f.Path) == base
}
