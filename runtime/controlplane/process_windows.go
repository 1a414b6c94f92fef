package controlplane

import (
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// newTether prepares to run binary. envtest's Stop kills on Windows, so cutting
// has only the log to close.
func newTether(dir, name, binary string, ownsDir bool) (*tether, error) {
	if ownsDir {
		endChildrenOnExit()
	}
	log, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	return &tether{name: name, path: binary, stdout: log, stderr: log, log: log.Name(), cut: func() { log.Close() }}, nil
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

func detached() *syscall.SysProcAttr { return nil }

// tryLock takes a lock that lasts until f is closed, and reports false if another
// holds it. A file system without locks counts as success.
func tryLock(f *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	return windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, new(windows.Overlapped)) != windows.ERROR_LOCK_VIOLATION
}
