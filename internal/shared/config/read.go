package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	// The settings may follow empty documents, and those leave c as it is.
	for documents := yaml.NewDecoder(bytes.NewReader(data)); err == nil; {
		err = documents.Decode(&c)
	}
	if !errors.Is(err, io.EOF) {
		return c, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// DefaultCRDDir holds the CRDs unless paths.crd is set. A kubebuilder project has them in its folder bases.
const DefaultCRDDir = "config/crd"

// RBACDir returns the folder of the roles.
func (c Config) RBACDir() string {
	switch {
	case c.Paths.RBAC.Value != "":
		return c.Paths.RBAC.Value
	case len(c.Roles) > 0:
		return filepath.Dir(c.Roles[0].File.Value)
	}
	return "config/rbac"
}
