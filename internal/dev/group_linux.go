package dev

import "syscall"

// ownGroup keeps the terminal's Ctrl-C from a child. The loop signals the manager itself, and a second signal would cut
// its graceful shutdown short. The child dies with the loop, even if that is killed.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
