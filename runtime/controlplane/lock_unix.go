//go:build unix

package controlplane

import (
	"os"
	"syscall"
)

// tryLock takes a lock that lasts until f is closed, and reports false if another
// holds it. A file system without locks counts as success.
func tryLock(f *os.File) bool {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	return err != syscall.EWOULDBLOCK && err != syscall.EINTR
}
