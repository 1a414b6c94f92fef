package controlplane

import (
	"os"

	"golang.org/x/sys/windows"
)

// tryLock takes a lock that lasts until f is closed, and reports false if another
// holds it. A file system without locks counts as success.
func tryLock(f *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	return err != windows.ERROR_LOCK_VIOLATION
}
