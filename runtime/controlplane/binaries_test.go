//go:build unix

package controlplane

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// machine is an environment with no binaries, whose envtest index is on loopback.
type machine struct {
	assets, path, home string
	archive            []byte // nil: the index is not found
	hash               [sha512.Size]byte
}

func newMachine(t *testing.T) *machine {
	m := &machine{assets: t.TempDir(), path: t.TempDir(), home: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case m.archive == nil:
			http.NotFound(w, r)
		case r.URL.Path == "/index.yaml":
			fmt.Fprintf(w, "releases:\n  v1.34.1:\n    envtest-v1.34.1-%s-%s.tar.gz:\n      hash: %x\n      selfLink: http://%s/archive\n",
				runtime.GOOS, runtime.GOARCH, m.hash, r.Host)
		default:
			_, _ = w.Write(m.archive)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("CTRLGEN_ENVTEST_INDEX", server.URL+"/index.yaml")
	t.Setenv("KUBEBUILDER_ASSETS", m.assets)
	t.Setenv("PATH", m.path)
	t.Setenv("HOME", m.home)
	t.Setenv("XDG_CACHE_HOME", m.home)
	return m
}

func (m *machine) publishArchive(t *testing.T) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	const content = "#!/bin/sh\n# from envtest\n"
	for _, name := range []string{apiServerBinary, etcdBinary, kubectlBinary} {
		must(t, files.WriteHeader(&tar.Header{Name: "controller-tools/envtest/" + name, Mode: 0o755, Size: int64(len(content))}))
		_, err := files.Write([]byte(content))
		must(t, err)
	}
	must(t, files.Close())
	must(t, zipped.Close())
	m.archive, m.hash = archive.Bytes(), sha512.Sum512(archive.Bytes())
}

// fakeConda notes its arguments, and fills the folder that follows --prefix.
const fakeConda = `PATH=/usr/bin:/bin
echo "$@" >>"$HOME/calls"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
for name in kube-apiserver etcd kubectl kube-controller-manager; do
	echo "# from conda" >"$2/bin/$name"; chmod +x "$2/bin/$name"
done`

func script(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantSource(t *testing.T, name, source string) {
	t.Helper()
	path, err := newFinder(nil).find(t.Context(), name)
	if err != nil {
		t.Error(err)
		return
	}
	if content, _ := os.ReadFile(path); !strings.Contains(string(content), "# from "+source) {
		t.Errorf("found %s with %q, want the one from %s", path, content, source)
	}
}

func TestAssetsComeBeforePathAndPathBeforeTheCache(t *testing.T) {
	m := newMachine(t)
	script(t, m.path, "micromamba", fakeConda)
	wantSource(t, etcdBinary, "conda")
	script(t, m.path, etcdBinary, "# from PATH")
	wantSource(t, etcdBinary, "PATH")
	script(t, m.assets, etcdBinary, "# from assets")
	wantSource(t, etcdBinary, "assets")
}

func TestConcurrentFillsInstallOnce(t *testing.T) {
	for _, tool := range []string{"micromamba", "mamba", "conda"} {
		t.Run(tool, func(t *testing.T) {
			m := newMachine(t)
			script(t, m.path, tool, fakeConda)
			var finders sync.WaitGroup
			for range 4 { // Each opens the lock file for itself, as a process would.
				for _, name := range []string{apiServerBinary, etcdBinary, collectorBinary} {
					finders.Go(func() { wantSource(t, name, "conda") })
				}
			}
			finders.Wait()
			calls, err := os.ReadFile(filepath.Join(m.home, "calls"))
			must(t, err)
			if strings.Count(string(calls), "\n") != 1 || !strings.Contains(string(calls), "--override-channels --channel conda-forge") {
				t.Errorf("want one installation, from conda-forge alone; got:\n%s", calls)
			}
		})
	}
}

func TestEnvtestsDownloadIsTheFallBack(t *testing.T) {
	for name, conda := range map[string]string{"no conda": "", "conda fails": "exit 1"} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.publishArchive(t)
			if conda != "" {
				script(t, m.path, "conda", conda)
			}
			wantSource(t, apiServerBinary, "envtest")
			m.archive = nil
			wantSource(t, etcdBinary, "envtest")
		})
	}
}

func TestACorruptDownloadIsNotKept(t *testing.T) {
	m := newMachine(t)
	m.publishArchive(t)
	m.hash[0]++
	if _, err := newFinder(nil).find(t.Context(), etcdBinary); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Fatalf("got %v, want a checksum error", err)
	}
	m.hash[0]--
	wantSource(t, etcdBinary, "envtest")
}

func TestWithNoRouteTheErrorSaysWhatToInstall(t *testing.T) {
	m := newMachine(t)
	script(t, m.path, "mamba", "echo the solver gave up; exit 1")
	_, err := Start(t.Context(), Options{})
	for _, want := range []string{"kube-apiserver", "the solver gave up", "404", "install micromamba", "KUBEBUILDER_ASSETS"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
}

func TestAServerThatFailsIsQuotedAndLeavesNothing(t *testing.T) {
	m := newMachine(t)
	// The path goes into a shell script.
	tmp := filepath.Join(t.TempDir(), `it's a $(folder) "x"`)
	must(t, os.Mkdir(tmp, 0o700))
	t.Setenv("TMPDIR", tmp)
	script(t, m.assets, apiServerBinary, "")
	_, err := Start(t.Context(), Options{Etcd: script(t, m.assets, "other 'etcd'", "echo disk on fire >&2; exit 3")})
	if err == nil || !strings.Contains(err.Error(), "disk on fire") {
		t.Errorf("got %v, want etcd's own words", err)
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
