//go:build unix

package controlplane

import (
	"os/exec"
	"syscall"
)

// supervisor runs a server, and kills it when its own standard input ends. That is a pipe that nobody writes to, so it
// ends when this process closes the pipe or dies. Unlike a parent-death signal, this works on every Unix, and can clean
// up afterwards.
//
// The first argument is a folder to remove once the server has been killed, or empty. The rest is the server's command.
const supervisor = `leftovers=$1
shift
exec 3<&0 </dev/null
"$@" 3<&- &
server=$!
trap '' HUP INT TERM
(read -r _ <&3; kill -KILL $server) &
guard=$!
wait $server
status=$?
kill -KILL $guard 2>/dev/null
wait $guard 2>/dev/null
if [ $status -gt 128 ] && [ -n "$leftovers" ]; then command -p rm -rf "$leftovers"; fi
exit $status
`

// command returns the command that runs p, and a function that kills the server.
func (p program) command() (cmd *exec.Cmd, kill func(), err error) {
	leftovers := ""
	if p.ownsDir {
		leftovers = p.dir
	}
	cmd = exec.Command("/bin/sh", append([]string{"-c", supervisor, p.name, leftovers, p.binary}, p.args...)...)
	// A process group of its own keeps the terminal's Ctrl-C from the server, which must outlast its clients.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// cmd refers to the pipe until Wait returns, so Go's garbage collector cannot close it.
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return cmd, func() { lifeline.Close() }, nil
}
