//go:build unix

package controlplane

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"
)

// machine is an environment with no binaries. It has a mirror of envtest's index on loopback, so that no test, whatever
// finder it uses, downloads from anywhere else.
type machine struct {
	assets, path, home string
	url                string // of the server
	archive            []byte // nil: nothing is found
	hash               [sha512.Size]byte
}

// archiveName is this platform's, as the index has it.
var archiveName = "envtest-" + defaultRelease.official + "-" + platform + ".tar.gz"

func newMachine(t *testing.T) *machine {
	m := &machine{assets: t.TempDir(), path: t.TempDir(), home: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case m.archive == nil:
			http.NotFound(w, r)
		case r.URL.Path == "/index.yaml":
			fmt.Fprintf(w, "releases:\n  %s:\n    %s:\n      hash: %x\n      selfLink: http://%s/copy\n",
				defaultRelease.official, archiveName, sha512.Sum512(m.archive), r.Host)
		case r.URL.Path == "/empty.yaml":
			fmt.Fprintln(w, "releases: {}")
		case r.URL.Path == "/copy", r.URL.Path == "/official/envtest-"+defaultRelease.official+"/"+archiveName:
			_, _ = w.Write(m.archive)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	t.Setenv(mirrorVariable, server.URL+"/index.yaml")
	t.Setenv("KUBEBUILDER_ASSETS", m.assets)
	t.Setenv("PATH", m.path)
	t.Setenv("HOME", m.home)
	t.Setenv("XDG_CACHE_HOME", m.home)
	return m
}

// finder returns one for which the machine's server is the official one, and m.hash is pinned.
func (m *machine) finder() *finder {
	f := newFinder(nil)
	f.archives = m.url + "/official"
	f.release.sums = map[string]string{platform: fmt.Sprintf("%x", m.hash)}
	return f
}

// condaCalls returns the arguments of each run of fakeConda.
func (m *machine) condaCalls() []string {
	calls, _ := os.ReadFile(filepath.Join(m.home, "calls")) // Absent if there was none.
	return slices.Collect(strings.Lines(string(calls)))
}

func (m *machine) publishArchive(t *testing.T) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	const content = "#!/bin/sh\n# from envtest\n"
	for _, name := range []string{apiServerBinary, etcdBinary, kubectlBinary} {
		header := &tar.Header{Name: "controller-tools/envtest/" + name, Mode: 0o755, Size: int64(len(content))}
		must(t, files.WriteHeader(header))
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

func (m *machine) wantSource(t *testing.T, name, source string) {
	t.Helper()
	path, err := m.finder().find(t.Context(), name)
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
	m.wantSource(t, etcdBinary, "conda")
	script(t, m.path, etcdBinary, "# from PATH")
	m.wantSource(t, etcdBinary, "PATH")
	script(t, m.assets, etcdBinary, "# from assets")
	m.wantSource(t, etcdBinary, "assets")
}

func TestTheCacheOfTheFirstReleaseIsUsed(t *testing.T) {
	m := newMachine(t)
	base, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(base, "ctrlgen", "kubernetes-1.34-"+platform)
	must(t, os.MkdirAll(dir, 0o755))
	script(t, dir, etcdBinary, "# from an earlier run")
	m.wantSource(t, etcdBinary, "an earlier run")
}

func TestConcurrentFillsInstallOnce(t *testing.T) {
	for tool, binaries := range map[string][]string{
		"micromamba": {apiServerBinary, etcdBinary, controllerManagerBinary},
		"mamba":      {controllerManagerBinary},
		"conda":      {controllerManagerBinary},
	} {
		t.Run(tool, func(t *testing.T) {
			m := newMachine(t)
			script(t, m.path, tool, fakeConda)
			var finders sync.WaitGroup
			for range 4 { // Each opens the lock file for itself, as a process would.
				for _, name := range binaries {
					finders.Go(func() { m.wantSource(t, name, "conda") })
				}
			}
			finders.Wait()
			calls := m.condaCalls()
			if len(calls) != 1 || !strings.Contains(calls[0], "--override-channels --channel conda-forge") {
				t.Errorf("want one installation, from conda-forge alone; got:\n%s", calls)
			}
		})
	}
}

func TestMicromambaComesBeforeTheOfficialArchive(t *testing.T) {
	m := newMachine(t)
	m.publishArchive(t)
	script(t, m.path, "micromamba", fakeConda)
	m.wantSource(t, apiServerBinary, "conda")
}

func TestTheOfficialArchiveIsTheFallBack(t *testing.T) {
	for name, micromamba := range map[string]string{"no micromamba": "", "micromamba fails": "exit 1"} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.publishArchive(t)
			if micromamba != "" {
				script(t, m.path, "micromamba", micromamba)
			}
			m.wantSource(t, apiServerBinary, "envtest")
			m.archive = nil
			m.wantSource(t, etcdBinary, "envtest")
		})
	}
}

func TestCondaAndMambaRunOnlyForTheControllerManager(t *testing.T) {
	for _, tool := range []string{"mamba", "conda"} {
		t.Run(tool, func(t *testing.T) {
			m := newMachine(t)
			script(t, m.path, tool, fakeConda)
			if _, err := m.finder().find(t.Context(), apiServerBinary); err == nil || m.condaCalls() != nil {
				t.Fatalf("with the download failing, got %v after the calls %q", err, m.condaCalls())
			}
			m.wantSource(t, controllerManagerBinary, "conda")
			m.publishArchive(t)
			for _, name := range []string{apiServerBinary, etcdBinary, kubectlBinary} {
				m.wantSource(t, name, "envtest")
			}
		})
	}
}

func TestALaterFillReplacesNothing(t *testing.T) {
	m := newMachine(t)
	m.publishArchive(t)
	m.wantSource(t, apiServerBinary, "envtest")
	script(t, m.path, "micromamba", fakeConda)
	m.wantSource(t, controllerManagerBinary, "conda")
	m.wantSource(t, apiServerBinary, "envtest")
}

func TestWithoutAMirrorNoIndexIsNeeded(t *testing.T) {
	m := newMachine(t)
	m.publishArchive(t)
	t.Setenv(mirrorVariable, "")
	m.wantSource(t, kubectlBinary, "envtest")
}

// The mirror's index has the right checksum for what it serves, which counts for nothing.
func TestACorruptDownloadIsNotKept(t *testing.T) {
	m := newMachine(t)
	m.publishArchive(t)
	m.hash[0]++
	if _, err := m.finder().find(t.Context(), etcdBinary); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Fatalf("got %v, want a checksum error", err)
	}
	m.hash[0]--
	m.wantSource(t, etcdBinary, "envtest")
}

func TestThePinnedArchivesAreThoseOfEnvtestsIndex(t *testing.T) {
	t.Setenv(mirrorVariable, "")
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/controller-tools").Output()
	must(t, err)
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "envtest-releases.yaml"))
	must(t, err)
	var upstream struct {
		Releases map[string]map[string]struct{ Hash, SelfLink string }
	}
	must(t, yaml.Unmarshal(data, &upstream))

	f := newFinder(nil)
	listed := upstream.Releases[f.release.official]
	if len(listed) == 0 || len(listed) != len(f.release.sums) {
		t.Errorf("%d archives are pinned, and the index has %d", len(f.release.sums), len(listed))
	}
	for platform, sum := range f.release.sums {
		link, err := f.link(t.Context(), platform) // Without a mirror, this sends no request.
		must(t, err)
		if want := listed[filepath.Base(link)]; link != want.SelfLink || sum != want.Hash {
			t.Errorf("%s: got %s with %s, want %+v", platform, link, sum, want)
		}
	}
}

func TestADownloadEndsWithItsContext(t *testing.T) {
	m := newMachine(t)
	ctx, cancel := context.WithCancel(t.Context())
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer silent.Close()
	t.Setenv(mirrorVariable, silent.URL)
	if _, err := m.finder().find(ctx, etcdBinary); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWithNoSourceTheErrorSaysWhatToInstall(t *testing.T) {
	m := newMachine(t)
	script(t, m.path, "micromamba", "echo the solver gave up; exit 1")
	_, err := Start(t.Context(), Options{})
	wantError(t, err, "kube-apiserver", "the solver gave up", "404", "install micromamba", "KUBEBUILDER_ASSETS")
}

func TestAFailedInstallationNamesItsCause(t *testing.T) {
	m := newMachine(t)
	m.publishArchive(t)
	_, err := m.finder().find(t.Context(), controllerManagerBinary)
	wantError(t, err, "kube-controller-manager", "only conda-forge has it")

	unpinned := m.finder()
	unpinned.release.sums = nil
	_, err = unpinned.find(t.Context(), etcdBinary)
	wantError(t, err, "no official binaries", platform)

	for path, want := range map[string]string{"/empty.yaml": "does not list " + archiveName, "/copy": "is not like"} {
		t.Setenv(mirrorVariable, m.url+path)
		_, err = m.finder().find(t.Context(), etcdBinary)
		wantError(t, err, mirrorVariable, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

func TestAServerThatFailsIsQuotedAndLeavesNothing(t *testing.T) {
	m := newMachine(t)
	// The path goes through a shell.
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
