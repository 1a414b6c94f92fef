package kube

import (
	"context"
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

func TestARequestThatIsNeverAnsweredEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: silence{}})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		res := Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "pods"}}.Metadata()

		start := time.Now()
		if _, err = client.List(ctx, res, Scope{}, DefaultPageSize, func(Raw) {}); err == nil || time.Since(start) != replyTimeout {
			t.Errorf("a list ended after %v with %v, want an error after %v", time.Since(start), err, replyTimeout)
		}
		start = time.Now()
		if _, err = client.Watch(ctx, res, Scope{}, ""); err == nil || time.Since(start) != replyTimeout {
			t.Errorf("a watch ended after %v with %v, want an error after %v", time.Since(start), err, replyTimeout)
		}
		start = time.Now()
		if _, err = client.WatchOne(ctx, res, Key{Name: "a"}); err == nil || time.Since(start) != replyTimeout {
			t.Errorf("a watch of one ended after %v with %v, want an error after %v", time.Since(start), err, replyTimeout)
		}
	})
}

func TestRequestsAskForCompactJSON(t *testing.T) {
	client, err := NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: silence{}})
	if err != nil {
		t.Fatal(err)
	}
	for _, req := range []*rest.Request{client.named(http.MethodPatch, CRDs(), Key{Name: "a"}), collection(client.rest, CRDs(), Scope{})} {
		if req.URL().Query().Get("pretty") != "false" {
			t.Errorf("%s leaves it to the user agent", req.URL())
		}
	}
}
