package dev

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// DebugAddress returns where the manager of the loop that runs in the working directory's project answers `ctrlgen explain`.
func DebugAddress() (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", errors.New("the working directory is in no project")
	}
	file, err := addressFile(root)
	if err != nil {
		return "", err
	}
	address, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("`ctrlgen dev` runs no manager in %s", root)
	}
	return string(address), err
}

// addressFile is in the user's cache, so that the project needs no line in its .gitignore.
func addressFile(root string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "ctrlgen", "dev", fmt.Sprintf("%x", sha256.Sum256([]byte(root)))), err
}

// publishDebugAddress chooses a free port for a manager that is about to start, and leaves it for [DebugAddress].
func (l *loop) publishDebugAddress() error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	l.debugAddress = address

	file, err := addressFile(l.root)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err == nil {
		err = os.WriteFile(file, []byte(l.debugAddress), 0o600)
	}
	if err != nil {
		l.sayf("`ctrlgen explain` needs --address %s, because that cannot be stored: %v", l.debugAddress, err)
	}
	return nil
}

// withdrawDebugAddress removes the file, unless another loop in this project has written it since.
func (l *loop) withdrawDebugAddress() {
	file, err := addressFile(l.root)
	if address, _ := os.ReadFile(file); err == nil && string(address) == l.debugAddress {
		_ = os.Remove(file) // explain then says that nothing answers
	}
}
