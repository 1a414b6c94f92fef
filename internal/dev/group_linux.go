package dev

import "syscall"

// ownGroup keeps a child from the terminal's Ctrl-C, which with the loop's own signal would be a second one and cut the
// drain short. The child dies with the loop, even if that is killed.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
