package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// Read returns the settings of the project in root, which has none if it has no ctrlgen.yaml. It does not check them:
// the generator does. With an error it returns those that it could decode.
func Read(root string) (Config, error) {
	var c Config
	name := filepath.Join(root, FileName)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	if err := yaml.Unmarshal(data, &c); err != nil {
		return c, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// DefaultCRDDir holds the CRDs unless paths.crd is set. A kubebuilder project has them in its folder bases.
const DefaultCRDDir = "config/crd"

// RBACDir returns the setting that gives the folder of the roles, or the default.
func (c Config) RBACDir() Text {
	switch {
	case c.Paths.RBAC.Value != "":
		return c.Paths.RBAC
	case len(c.Roles) > 0:
		file := c.Roles[0].File
		return Text{Value: filepath.Dir(file.Value), Pos: file.Pos}
	}
	return Text{Value: "config/rbac"}
}
