package ctrltest

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/wire"
)

// rbacRefusal tells the authorizer's 403 from those of quotas and admission.
var rbacRefusal = regexp.MustCompile(`cannot \w+ resource \S+ in API group \S+ (in the namespace \S+"|at the cluster scope)`)

// traffic is what the harness notes of the controller's requests.
type traffic struct {
	mu      sync.Mutex
	written []string
	created []ref
	refused string
	// escalated is true once a role or a binding has been refused for what it grants.
	escalated bool
}

func (t *traffic) record(next http.RoundTripper) http.RoundTripper {
	return wire.RoundTripper(func(r *http.Request) (*http.Response, error) {
		reply, err := next.RoundTrip(r)
		if err != nil {
			return nil, err
		}
		var body []byte
		if reply.StatusCode == http.StatusCreated || reply.StatusCode == http.StatusForbidden {
			body, err = wire.ReadReply(reply)
			if err != nil {
				return nil, err
			}
		}
		t.note(r, reply, body)
		return reply, nil
	})
}

func (t *traffic) note(r *http.Request, reply *http.Response, body []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if reply.StatusCode == http.StatusForbidden && t.refused == "" {
		t.refused = rbacRefusal.FindString(strings.ReplaceAll(string(body), `\"`, `"`))
	}
	if reply.StatusCode == http.StatusForbidden && strings.Contains(string(body), "attempting to grant RBAC permissions") {
		t.escalated = true
	}
	target, ok := kube.ParsePath(r.URL.Path)
	verb := kube.WriteVerb(r.Method)
	if !ok || verb == "" || target.Resource.Resource == "events" {
		return
	}
	if reply.StatusCode == http.StatusCreated && target.Subresource == "" {
		if name := wire.NameIn(reply.Header, body); name != "" {
			target.Name = name
			t.created = append(t.created, ref{resource: target.Resource, namespace: target.Namespace, name: target.Name})
		}
	}
	if r.URL.Query().Get("dryRun") != metav1.DryRunAll {
		resource := path.Join(target.Resource.Resource, target.Subresource)
		t.written = append(t.written, strings.TrimSpace(verb+" "+resource+" "+target.Name))
	}
}

func (t *traffic) writes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.written)
}

func (t *traffic) creations() []ref {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.created)
}

func (t *traffic) refusal() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refused == "" {
		return nil
	}
	return fmt.Errorf("under the rules of config/rbac the controller %s:\n"+
		"declare it on the reconciler or add a +kubebuilder:rbac marker, and run ctrlgen generate", t.refused)
}

// escalationRemedy returns "" unless the controller has tried to grant more than it holds. That is no [traffic.refusal]: the
// objects under test may ask for it, and the test may expect the failure.
func (t *traffic) escalationRemedy() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.escalated {
		return ""
	}
	return "the controller may not grant rights that it lacks: give it those, or the verb bind or escalate, with a marker such as\n" +
		"+kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,resourceNames=view,verbs=bind"
}
