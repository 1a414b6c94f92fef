// Package store is the world outside the cluster: a folder that the soak shares with both replicas.
// It holds the orders' records, and witnesses what no single process can see.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/types"
)

// Store is the path of the folder.
type Store string

// Record is what the store holds for an order.
type Record struct {
	Order          string
	UID            types.UID
	Generation     int64
	Text, Password string
}

// Create makes an empty store.
func Create(dir string) (Store, error) {
	s := Store(dir)
	for _, folder := range []string{"records", "locks", "drafts"} {
		if err := os.MkdirAll(s.path(folder), 0o777); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s Store) path(names ...string) string { return filepath.Join(string(s), filepath.Join(names...)) }

// Put writes a record, and complains if that takes it back in time or changes its password.
func (s Store) Put(id string, r Record) error {
	undone, rewinding := s.rewind()
	switch old, err := s.get(id); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case old.Generation > r.Generation && !rewinding:
		s.Complain("%s: a reconcile saw generation %d after another saw %d", r.Order, r.Generation, old.Generation)
	case old.Password != r.Password && !slices.Contains(undone, r.UID):
		s.Complain("%s: its password was made twice", r.Order)
	}
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// The process may be killed at any moment.
	if err := os.WriteFile(s.path("drafts", id), content, 0o666); err != nil {
		return err
	}
	return os.Rename(s.path("drafts", id), s.path("records", id))
}

// BeginRewind lets records go back to earlier generations, as they must after a restore of the cluster. The orders that
// the restore undoes lose their Secrets, so they may get a second password from a replica that has yet to see it.
func (s Store) BeginRewind(undone []types.UID) error {
	content, err := json.Marshal(undone)
	if err != nil {
		return err
	}
	return os.WriteFile(s.path("rewind"), content, 0o666)
}

// EndRewind undoes BeginRewind.
func (s Store) EndRewind() error { return os.Remove(s.path("rewind")) }

func (s Store) rewind() (undone []types.UID, begun bool) {
	content, err := os.ReadFile(s.path("rewind"))
	begun = err == nil && json.Unmarshal(content, &undone) == nil
	return undone, begun
}

func (s Store) get(id string) (r Record, err error) {
	content, err := os.ReadFile(s.path("records", id))
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	return r, err
}

// Delete removes a record, if there is one.
func (s Store) Delete(id string) error {
	if id == "" {
		return nil
	}
	return os.RemoveAll(s.path("records", id))
}

// Records returns all records by ID.
func (s Store) Records() (map[string]Record, error) {
	entries, err := os.ReadDir(s.path("records"))
	if err != nil {
		return nil, err
	}
	records := map[string]Record{}
	for _, entry := range entries {
		records[entry.Name()], err = s.get(entry.Name())
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Enter marks the start of a call for a key, and complains if another is running in any process.
// The mark is a file lock, which the kernel lifts at the very moment that a process is killed.
func (s Store) Enter(key string) (leave func()) {
	file, err := os.Create(s.path("locks", key))
	if err != nil {
		s.Complain("%s cannot be checked: %v", key, err)
		return func() {}
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		s.Complain("%s ran twice at once: %v", key, err)
	}
	return func() { file.Close() }
}

// Complain records a broken guarantee. If it cannot, it ends the process, which the soak notices too.
func (s Store) Complain(format string, args ...any) {
	file, err := os.OpenFile(s.path("complaints"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err == nil {
		_, err = fmt.Fprintf(file, format+"\n", args...)
		file.Close()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3)
	}
}

// Complaints returns all that Complain was told, as one error.
func (s Store) Complaints() error {
	content, err := os.ReadFile(s.path("complaints"))
	switch {
	case len(content) > 0:
		return errors.New(strings.TrimSpace(string(content)))
	case errors.Is(err, fs.ErrNotExist):
		return nil
	default:
		return err
	}
}

// Trap is a place in the reconciler where it can be made to panic.
type Trap int

// The traps.
const (
	BeforeRecord Trap = iota
	AfterRecord
	AmongChildren
	InFinalize
	Traps // their number
)

func (s Store) trap(t Trap) string { return s.path("trap-" + strconv.Itoa(int(t))) }

// Arm makes the next call of Reach for t panic.
func (s Store) Arm(t Trap) error { return os.WriteFile(s.trap(t), nil, 0o666) }

// Armed reports whether t has yet to spring.
func (s Store) Armed(t Trap) bool {
	_, err := os.Stat(s.trap(t))
	return err == nil
}

// Reach marks a place in the reconciler, and panics if its trap is armed.
func (s Store) Reach(t Trap) {
	if os.Remove(s.trap(t)) == nil {
		panic("injected")
	}
}
