package kube

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// silence is a connection that stays open and never answers.
type silence struct{}

func (silence) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestAListThatIsNeverAnsweredEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: silence{}})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		res := Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "pods"}}.Metadata()
		_, err = client.List(ctx, res, Scope{}, DefaultPageSize, func(Raw) {})
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			t.Fatalf("got %v, with the caller's context at %v; want a deadline of the list's own", err, ctx.Err())
		}
	})
}
