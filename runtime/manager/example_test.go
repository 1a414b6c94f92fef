package manager_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// This is all of a manager's main function.
func ExampleMain() {
	var reconciler sample.Reconciler
	os.Exit(manager.Main(flag.CommandLine, manager.Options{Name: "shop"}, func(m *manager.Manager) error {
		return sample.Setup(m.Group(), &reconciler)
	}))
}

// A program with its own flags, signals and configuration embeds a manager.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	server, err := controlplane.Start(ctx, controlplane.Options{CRDs: []string{sample.Dir()}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Stop() }()

	m, err := manager.New(server.Config(), manager.Options{Name: "shop", LeaderElect: true})
	if err != nil {
		log.Fatal(err)
	}
	if err := sample.Setup(m.Group(), &sample.Reconciler{}); err != nil {
		log.Fatal(err)
	}
	m.AddLeaderTask("greet", func(context.Context) error {
		fmt.Println("leading, with synced caches")
		stop()
		return nil
	})
	fmt.Println("clean shutdown:", m.Run(ctx) == nil)
	// Output:
	// leading, with synced caches
	// clean shutdown: true
}
