package roundtrip

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const modulePath = "example.com/roundtrip"

// NewModule makes an empty module in dir. It must be called from within ctrlgen's own module, whose requirements it
// copies, so that the build cache is shared and nothing is downloaded.
func NewModule(ctx context.Context, dir string) error {
	output, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("go env GOMOD: %w", err)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(strings.TrimSpace(string(output))), name))
		if err != nil {
			return err
		}
		renamed := strings.Replace(string(content), "module github.com/ctrlgen/ctrlgen", "module "+modulePath, 1)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(renamed), 0o666); err != nil {
			return err
		}
	}
	return nil
}
