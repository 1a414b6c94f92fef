//go:build unix

package dev

import (
	"os"
	"strings"
	"syscall"
)

func terminate(p *os.Process) error { return p.Signal(syscall.SIGTERM) }

// killGroup kills a process that was started with ownGroup, and its children.
func killGroup(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }

// exportLine returns the shell command that sets a variable.
func exportLine(name, value string) string {
	if strings.ContainsAny(value, " \t\n'\"\\$`&|;<>()*?[]#~!{}") {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return "export " + name + "=" + value
}
