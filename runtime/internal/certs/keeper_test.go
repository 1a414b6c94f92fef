package certs_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/certs"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// contested is an API server in memory, on which an injector undoes each patch of a bundle at once.
type contested struct{ patches int }

func (c *contested) RoundTrip(r *http.Request) (*http.Response, error) {
	var body io.Reader
	switch {
	case r.URL.Query().Has("watch"):
		body = steadyEvents{r.Context()}
	case strings.Contains(r.URL.Path, "/secrets/"):
		body = strings.NewReader(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"shop"}}`)
	default:
		if r.Method == http.MethodPatch {
			c.patches++
		}
		body = strings.NewReader(`{"metadata":{"name":"shop","annotations":{"cert-manager.io/inject-ca-from-secret":"a/b"}},
			"webhooks":[{"clientConfig":{"service":{"namespace":"shop","name":"shop"}}}]}`)
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
}

type steadyEvents struct{ ctx context.Context }

func (e steadyEvents) Read(into []byte) (int, error) {
	if !await.Receive(e.ctx, time.After(10*time.Millisecond)) {
		return 0, io.EOF
	}
	return copy(into, `{"type":"MODIFIED","object":{}}`+"\n"), nil
}

func TestAnInjectorIsNamedAndNotRaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(contested)
		client, err := kube.NewUnthrottledClient(&rest.Config{Host: "server.invalid", Transport: server})
		if err != nil {
			t.Fatal(err)
		}
		callers := []certs.Caller{{Resource: certs.Validating, Name: "shop"}}
		keeper := &certs.Keeper{Client: client, Name: "shop", Callers: callers, Timing: certs.DefaultTiming()}
		ctx, cancel := context.WithTimeout(t.Context(), 4500*time.Millisecond)
		defer cancel()
		keeper.Run(ctx)

		if server.patches != 5 {
			t.Errorf("it has sent %d patches, and not one a second", server.patches)
		}
		if err := keeper.Ready(); err == nil || !strings.HasSuffix(err.Error(), "remove the annotation cert-manager.io/inject-ca-from-secret") {
			t.Errorf("the probe says %v", err)
		}
	})
}
