// The manager keeps a file for each PeerpodVolume of one namespace.
package main

import (
	"errors"
	"flag"
	"os"

	"github.com/ctrlgen/ctrlgen/examples/peerpodvolume/internal/controller"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

func main() {
	dir := flag.String("state-dir", "", "the folder that gets one file for each volume (required)")
	options := manager.Options{Name: "peerpodvolume", Namespace: "default"}

	os.Exit(manager.Main(flag.CommandLine, options, func(m *manager.Manager) error {
		if *dir == "" || flag.Lookup("namespace").Value.String() == "" {
			return errors.New("--state-dir and --namespace must not be empty")
		}
		if err := os.MkdirAll(*dir, 0o700); err != nil {
			return err
		}
		var reconcilers controller.Reconcilers
		reconcilers.PeerpodVolume.Hooks = stateDir(*dir)
		return controller.Setup(m.Group(), &reconcilers)
	}))
}
