// This manager runs the controller stack alone.
package main

import (
	"flag"
	"os"

	"github.com/ctrlgen/ctrlgen/bench/shop/internal/controller/stack"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

func main() {
	os.Exit(manager.Main(flag.CommandLine, manager.Options{Name: "shop"}, func(m *manager.Manager) error {
		return stack.Setup(m.Group(), &stack.Reconciler{})
	}))
}
