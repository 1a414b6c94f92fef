package manager

import (
	"flag"
	"fmt"
	"testing"

	"github.com/ctrlgen/ctrlgen/internal/contract"
)

func TestFlagsKeepTheirPromise(t *testing.T) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	c := command{options: Options{Name: "shop"}, format: "text"}
	if err := c.parse(flags, nil); err != nil {
		t.Fatal(err)
	}
	features := []string{fmt.Sprintf("exit codes: clean %d, failed %d, usage %d", exitClean, exitFailed, exitUsage)}
	flags.VisitAll(func(f *flag.Flag) {
		features = append(features, fmt.Sprintf("--%s, default %q", f.Name, f.DefValue))
	})
	contract.Check(t, "manager", features)
}
