//go:build unix

package controlplane

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// supervisor is run in place of a server, because envtest gives no access to the
// processes that it starts. Its standard output is the reading end of a pipe that
// nobody writes to. The read returns when this process closes the other end or
// dies, and then the server is killed.
const supervisor = `#!/bin/sh
binary=%s log=%s leftovers=%s
[ "$1" = --help ] && exec "$binary" "$@"
exec 3<&1 >>"$log" 2>&1
"$binary" "$@" 3<&- &
server=$!
trap '' HUP INT TERM
(read -r _ <&3; kill -KILL $server) &
guard=$!
wait $server
status=$?
kill -KILL $guard
wait $guard 2>/dev/null
if [ $status -gt 128 ] && [ -n "$leftovers" ]; then command -p rm -rf "$leftovers"; fi
exit $status
`

// newTether prepares to run binary. If ownsDir is set, dir is removed when the
// server is killed.
func newTether(dir, name, binary string, ownsDir bool) (*tether, error) {
	t := &tether{name: name, path: filepath.Join(dir, name), log: filepath.Join(dir, name+".log")}
	leftovers := ""
	if ownsDir {
		leftovers = dir
	}
	script := fmt.Sprintf(supervisor, shellQuote(binary), shellQuote(t.log), shellQuote(leftovers))
	// A child forked meanwhile would inherit the pipe, or hold the script open for
	// writing, and then it could not be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(t.path, []byte(script), 0o700); err != nil {
		return nil, err
	}
	// The writing end is no os.File, which the garbage collector could close.
	var pipe [2]int
	if err := syscall.Pipe(pipe[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(pipe[0])
	syscall.CloseOnExec(pipe[1])
	lifeline := os.NewFile(uintptr(pipe[0]), "lifeline")
	t.stdout = lifeline
	t.cut = sync.OnceFunc(func() {
		_ = syscall.Close(pipe[1])
		lifeline.Close()
	})
	return t, nil
}

func shellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// detached keeps a child from the terminal's signals, as envtest does.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// tryLock takes a lock that lasts until f is closed, and reports false if another
// holds it. A file system without locks counts as success.
func tryLock(f *os.File) bool {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	return err != syscall.EWOULDBLOCK && err != syscall.EINTR
}
