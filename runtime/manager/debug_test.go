//go:build unix

package manager_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// New opens no port and sends no request.
func TestTheDebugAddressMustBeOnLoopback(t *testing.T) {
	for address, valid := range map[string]bool{
		"": true, "0": true, "127.0.0.1:0": true, "127.0.0.2:8082": true, "[::1]:8082": true, "localhost:8082": true,
		":8082": false, "0.0.0.0:8082": false, "[::]:8082": false, "192.0.2.1:8082": false, "8082": false,
		"localhost.example.com:8082": false, "127.0.0.1": false,
	} {
		_, err := manager.New(&rest.Config{Host: "127.0.0.1:1"}, manager.Options{DebugAddress: address})
		if valid != (err == nil) || err != nil && !strings.Contains(err.Error(), "--debug-bind-address") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

// `ctrlgen dev` may be of another release than the manager, so the name never changes.
func TestTheEnvironmentSetsTheDebugAddress(t *testing.T) {
	t.Setenv("CTRLGEN_DEBUG_BIND_ADDRESS", "127.0.0.1:0")
	var o manager.Options
	o.BindFlags(flag.NewFlagSet("", flag.ContinueOnError))
	if o.DebugAddress != "127.0.0.1:0" {
		t.Errorf("the address is %q", o.DebugAddress)
	}
}

func TestLeaderAndStandbyExplainOnTheDebugAddressAlone(t *testing.T) {
	w := newWorld(t)
	const path = "/debug/explain?kind=Widget&name=x"
	leader := w.start("a", "--leader-elect", "--debug-bind-address=127.0.0.1:0")
	w.put("x", "")
	w.waitUntilDone("x")
	standby := w.start("b", "--leader-elect", "--debug-bind-address=127.0.0.1:0")
	leader.waitForReply("explain", path, http.StatusOK, `"state":"Idle"`, `"result":"done"`)
	standby.waitForReply("explain", path, http.StatusOK, `"state":"NotLeader"`)
	leader.waitForReply("metrics", path, http.StatusNotFound)

	var serving struct{ Address string }
	must(t, json.Unmarshal([]byte(leader.waitForLog(`"what":"explain"`)), &serving))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+serving.Address+path, nil)
	must(t, err)
	request.Host = "example.com"
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusForbidden {
		t.Errorf("a request under another name gets %s", reply.Status)
	}
}
