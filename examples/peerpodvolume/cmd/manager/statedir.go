package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ctrlgen/ctrlgen/examples/peerpodvolume/api/confidentialcontainers/v1alpha1"
)

// stateDir is a folder with each volume's spec as JSON. A file is named after the object, since that name, unlike the
// volumeID, is unique and cannot lead out of the folder.
type stateDir string

// Sync replaces the file whole, so that a reader never sees half of it.
func (d stateDir) Sync(_ context.Context, volume *v1alpha1.PeerpodVolume) error {
	temp, err := os.CreateTemp(string(d), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(json.NewEncoder(temp).Encode(volume.Spec), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), filepath.Join(string(d), volume.Name))
}

// Delete removes the file, if there is one.
func (d stateDir) Delete(_ context.Context, volume *v1alpha1.PeerpodVolume) error {
	if err := os.Remove(filepath.Join(string(d), volume.Name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
