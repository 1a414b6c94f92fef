// The manager runs the controllers of website. A new controller needs no edit here.
package main

import (
	"flag"
	"os"

	"github.com/ctrlgen/ctrlgen/runtime/manager"

	"github.com/ctrlgen/ctrlgen/examples/website/internal/controller"
)

func main() {
	var reconcilers controller.Reconcilers
	flag.StringVar((*string)(&reconcilers.Website.DNS), "dns-dir", "records", "the folder that stands in for a DNS provider")

	os.Exit(manager.Main(flag.CommandLine, manager.Options{Name: "website"}, func(m *manager.Manager) error {
		// The flags are parsed by now. Add checks, collectors and tasks to m here.
		return controller.Setup(m.Group(), &reconcilers)
	}))
}
