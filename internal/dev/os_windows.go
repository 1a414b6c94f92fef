package dev

import (
	"os"
	"strings"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

// terminate kills, because Windows has no signal for a single process.
func terminate(p *os.Process) error { return p.Kill() }

func killGroup(p *os.Process) error { return p.Kill() }

// exportLine returns the PowerShell command that sets a variable.
func exportLine(name, value string) string {
	return "$env:" + name + " = '" + strings.ReplaceAll(value, "'", "''") + "'"
}
