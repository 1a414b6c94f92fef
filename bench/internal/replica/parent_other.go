//go:build !linux

package replica

import "syscall"

// Only Linux can. Elsewhere a replica outlives a parent that got no chance to stop it.
func diesWithParent() *syscall.SysProcAttr { return nil }
