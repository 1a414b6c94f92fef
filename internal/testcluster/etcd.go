package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// Etcd is an etcd whose data can be saved and put back, so that resource versions
// go backward. An API server uses it if its flag "etcd-servers" is URL. Its methods
// are not safe for concurrent use.
type Etcd struct {
	URL string

	binary, dir string
	cmd         *exec.Cmd
	lifeline    io.Closer
}

// Snapshot is the saved data of an Etcd. It lasts until that is stopped.
type Snapshot struct{ dir string }

// untilInputEnds runs a command until its standard input ends, as it does when this process dies.
const untilInputEnds = `"$@" </dev/null & read -r _; kill -KILL $!; wait`

// StartEtcd starts an etcd that is new enough for streaming lists.
func StartEtcd(ctx context.Context) (*Etcd, error) {
	binary, err := streamingEtcd()
	if err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	e := &Etcd{URL: "http://" + address, binary: binary}
	e.dir, err = os.MkdirTemp("", "ctrlgen-etcd-")
	if err != nil {
		return nil, err
	}
	if err := e.start(ctx); err != nil {
		return nil, errors.Join(err, e.Stop())
	}
	return e, nil
}

// Snapshot saves the data. etcd is away for a moment, which holds requests up but ends no watch.
func (e *Etcd) Snapshot(ctx context.Context) (Snapshot, error) {
	dir, err := os.MkdirTemp(e.dir, "snapshot-")
	if err != nil {
		return Snapshot{}, err
	}
	e.kill()
	err = os.CopyFS(dir, os.DirFS(e.data()))
	return Snapshot{dir}, errors.Join(err, e.start(ctx))
}

// Restore puts a snapshot back while server is down, and returns when that is ready
// again. The revision is not raised, as after a plain `etcdutl snapshot restore`.
func (e *Etcd) Restore(ctx context.Context, server *controlplane.Server, snapshot Snapshot) error {
	return e.RestoreBumped(ctx, server, snapshot, 0)
}

// RestoreBumped is Restore with the revision raised by n, as by etcdutl's --bump-revision.
func (e *Etcd) RestoreBumped(ctx context.Context, server *controlplane.Server, snapshot Snapshot, n int) error {
	var err error
	restartErr := server.Restart(ctx, func() {
		e.kill()
		err = errors.Join(os.RemoveAll(e.data()), os.CopyFS(e.data(), os.DirFS(snapshot.dir)), e.start(ctx), e.Bump(ctx, n))
	})
	return errors.Join(err, restartErr)
}

// Bump raises the revision by n, with writes that no API server sees.
func (e *Etcd) Bump(ctx context.Context, n int) error {
	for range n {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL+"/v3/kv/put", strings.NewReader(`{"key":"YQ=="}`))
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if err := response.Body.Close(); err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("writing to etcd: %s", response.Status)
		}
	}
	return nil
}

// Stop ends etcd, and removes its data and snapshots.
func (e *Etcd) Stop() error {
	e.kill()
	return os.RemoveAll(e.dir)
}

func (e *Etcd) data() string { return filepath.Join(e.dir, "data") }

func (e *Etcd) start(ctx context.Context) error {
	log, err := os.Create(filepath.Join(e.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command("/bin/sh", "-c", untilInputEnds, "etcd", e.binary,
		"--data-dir="+e.data(), "--unsafe-no-fsync", "--log-level=error",
		"--heartbeat-interval=20", "--election-timeout=100", // a lone member need not wait for others
		"--listen-client-urls="+e.URL, "--advertise-client-urls="+e.URL, "--listen-peer-urls=http://127.0.0.1:0")
	cmd.Stdout, cmd.Stderr = log, log
	e.lifeline, err = cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	e.cmd = cmd
	if err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, Patience, true, e.healthy); err != nil {
		output, _ := os.ReadFile(log.Name()) // without it, the error is only less telling
		return fmt.Errorf("waiting for etcd: %w\n%s", err, output)
	}
	return nil
}

func (e *Etcd) healthy(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.URL+"/health", nil)
	if err != nil {
		return false, err
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, nil //nolint:nilerr // it is not listening yet
	}
	return reply.StatusCode == http.StatusOK, reply.Body.Close()
}

func (e *Etcd) kill() {
	if e.cmd != nil {
		_ = e.lifeline.Close() // nothing was written
		_ = e.cmd.Wait()       // it was killed
		e.cmd = nil
	}
}
