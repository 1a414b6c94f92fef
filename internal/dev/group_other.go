//go:build unix && !linux

package dev

import "syscall"

// ownGroup keeps a child from the terminal's Ctrl-C.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
