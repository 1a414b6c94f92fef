// Package checkout finds this repository's files for its tests. The paths of source files cannot, under -trimpath.
package checkout

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// start is the folder of the package under test, which a test may leave.
var start, _ = os.Getwd()

var root = sync.OnceValue(func() string {
	cmd := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/ctrlgen/ctrlgen")
	cmd.Dir, cmd.Stderr = start, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("cannot find the repository from %s, so run the test with go test: %v", start, err))
	}
	return strings.TrimSpace(string(out))
})

// Path returns the absolute path of a file or folder in the repository. name has forward slashes.
func Path(name string) string { return filepath.Join(root(), filepath.FromSlash(name)) }
