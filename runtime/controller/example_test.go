package controller_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"k8s.io/client-go/rest"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// A controller declared by hand, as generated wiring does it. A program would
// call Run, or leave that to the manager; this one runs a single reconcile.
func Example() {
	// A stand-in for an API server that holds one Widget.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const widget = `{"metadata":{"namespace":"shop","name":"blue","uid":"1","resourceVersion":"7"},"spec":{"size":3}}`
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, `{"metadata":{"resourceVersion":"7"},"items":[`+widget+`]}`)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Printf("%s %s\n%s\n", r.Method, r.URL.Path, body)
		_, _ = io.WriteString(w, widget)
	}))
	defer server.Close()

	group, err := controller.NewGroup(&rest.Config{Host: server.URL}, controller.GroupOptions{})
	if err != nil {
		log.Panic(err)
	}
	kind := cache.Kind[*Widget]{Group: "shop.example.com", Version: "v1", Kind: "Widget", Resource: "widgets", Namespaced: true, StatusSubresource: true}
	controller.New(group, "widget", cache.Whole(kind, cache.Options{}), controller.Spec[*Widget]{
		Status: true,
		Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			w.Status.Note = fmt.Sprint("size ", w.Spec.Size)
			return ctrl.Done(), nil
		},
	})
	fmt.Println(group.RunOnce(context.Background(), "widget", ctrl.Key{Namespace: "shop", Name: "blue"}))
	// Output:
	// PATCH /apis/shop.example.com/v1/namespaces/shop/widgets/blue/status
	// {"metadata":{"resourceVersion":"7"},"status":{"note":"size 3"}}
	// done <nil>
}
