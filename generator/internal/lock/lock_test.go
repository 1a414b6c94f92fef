package lock

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"
)

// holdVariable makes the test binary a run that holds the lock of the named folder until it is killed.
const holdVariable = "CTRLGEN_TEST_HOLD"

func TestMain(m *testing.M) {
	dir := os.Getenv(holdVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	l, err := Acquire(dir)
	if err != nil {
		panic(err)
	}
	defer l.Release()
	fmt.Println(l.Advance())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestALockHoldsOthersBackUntilItsRunIsKilled(t *testing.T) {
	dir := t.TempDir()
	before := must(Current(t.Context(), dir))
	holder := exec.CommandContext(t.Context(), must(os.Executable()))
	holder.Env = append(os.Environ(), holdVariable+"="+dir)
	defer must(holder.StdinPipe()).Close()
	output := bufio.NewReader(must(holder.StdoutPipe()))
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	if line := must(output.ReadString('\n')); line != "<nil>\n" {
		t.Fatalf("the other run says %s", line)
	}

	impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Current(impatient, dir); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v while another run held the lock, want to wait until the deadline", err)
	}

	if err := holder.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = holder.Wait() // it reports the kill
	if must(Current(t.Context(), dir)) == before {
		t.Error("the revision does not show that the killed run had begun to write")
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("the lock has left %v in the project", left)
	}
}

func TestProjectsThatShareFilesShareALock(t *testing.T) {
	root := must(filepath.EvalSymlinks(t.TempDir()))
	err := os.CopyFS(root, fstest.MapFS{
		"work/go.work": {}, "work/shop/go.mod": {}, "module/go.mod": {}, "module/project/ctrlgen.yaml": {},
	})
	if err := errors.Join(err, os.Symlink(root, filepath.Join(root, "link"))); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{
		"work/shop":      "work",
		"module/project": "module",
		"link/module":    "module",
		"link/not/yet":   "not/yet",
	} {
		if got := scope(filepath.Join(root, dir)); got != filepath.Join(root, want) {
			t.Errorf("%s takes the lock of %s, want that of %s", dir, got, want)
		}
	}
}

func TestLockingNeedsNoHome(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, os.DevNull)
	}
	t.Setenv("TMPDIR", t.TempDir())
	l := must(Acquire(dir))
	if err := l.Advance(); err != nil {
		t.Error(err)
	}
	l.Release()
	if must(Current(t.Context(), dir)) == l.Revision {
		t.Error("the new revision is lost")
	}
}
