package leader_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

func Example() {
	ctx := context.Background()
	server, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Stop() }()

	elector, err := leader.New(server.Config(), leader.Options{Namespace: "default", Name: "backup"})
	if err != nil {
		log.Fatal(err)
	}
	term, err := elector.Acquire(ctx)
	if err != nil {
		log.Fatal(err)
	}
	// Do the work under term.Context(), and release only when it has stopped.
	fmt.Println("leading:", term.Context().Err() == nil)
	fmt.Println("released:", term.Release(ctx) == nil)
	// Output:
	// leading: true
	// released: true
}
