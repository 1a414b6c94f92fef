// Package dns stands in for a DNS provider, so that the project runs with no account anywhere.
package dns

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Dir is a folder with one file for each record, in the format of /etc/hosts.
type Dir string

// Set creates or replaces the record id.
func (d Dir) Set(_ context.Context, id, host, address string) error {
	if err := os.MkdirAll(string(d), 0o750); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(d), id), []byte(address+" "+host+"\n"), 0o600)
}

// Remove deletes the record id. A record that is already gone is no error.
func (d Dir) Remove(_ context.Context, id string) error {
	if err := os.Remove(filepath.Join(string(d), id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
