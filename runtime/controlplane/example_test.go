package controlplane_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

func Example() {
	ctx := context.Background()
	server, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Stop() }()

	client := kubernetes.NewForConfigOrDie(server.Config())
	ns, err := client.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
	fmt.Println(ns.Status.Phase, err)
	// Output: Active <nil>
}
