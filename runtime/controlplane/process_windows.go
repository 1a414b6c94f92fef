package controlplane

import (
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// command returns the command that runs p, and a function that kills the server once it has started.
func (p program) command() (cmd *exec.Cmd, kill func(), err error) {
	if p.ownsDir { // It is the first server of its control plane.
		endChildrenOnExit()
	}
	cmd = exec.Command(p.binary, p.args...)
	kill = func() {
		_ = cmd.Process.Kill() // It may have ended already.
	}
	return cmd, kill, nil
}

// endChildrenOnExit puts this process, and so its future children, in a job that
// ends when its only handle closes, at exit. Where jobs are forbidden, only Stop
// ends the servers.
func endChildrenOnExit() {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil || windows.AssignProcessToJobObject(job, windows.CurrentProcess()) != nil {
		_ = windows.CloseHandle(job)
	}
}
