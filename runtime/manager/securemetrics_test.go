//go:build unix

package manager_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/runtime/internal/certs"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// token returns that of a new service account, which may get some paths.
func (w *world) token(name string, paths ...string) string {
	ctx, accounts := w.t.Context(), w.cluster.Client.CoreV1().ServiceAccounts(w.namespace)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	must(w.t, err)
	rule := rbacv1.PolicyRule{NonResourceURLs: paths, Verbs: []string{"get"}}
	must(w.t, w.cluster.Grant(ctx, "system:serviceaccount:"+w.namespace+":"+name, "", rule))
	issued, err := accounts.CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(w.t, err)
	return issued.Status.Token
}

// scrape asks on a new connection.
func (r *replica) scrape(scheme string, config *tls.Config, authorization string) (code int, hasMetrics bool) {
	r.t.Helper()
	var line struct{ Address string }
	must(r.t, json.Unmarshal([]byte(r.waitForLog(`"msg":"Serving"`, `"what":"metrics`)), &line))
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, scheme+"://"+line.Address+"/metrics", nil)
	must(r.t, err)
	request.Header.Set("Authorization", authorization)
	reply, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	must(r.t, err)
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body) // plain HTTP is cut off
	return reply.StatusCode, strings.Contains(string(body), "shop_stock")
}

func TestSecureMetricsAreForThoseWhomTheServerAuthorizes(t *testing.T) {
	w := newWorld(t)
	reader, other, late := w.token("reader", "/metrics"), w.token("other", "/other"), w.token("late", "/metrics")
	r := w.start("a", "--metrics-secure")
	want := func(code int, scheme, authorization string) {
		t.Helper()
		got, hasMetrics := r.scrape(scheme, &tls.Config{InsecureSkipVerify: true}, authorization)
		if got != code || hasMetrics != (code == http.StatusOK) {
			t.Errorf("got %d, want %d; with metrics: %v", got, code, hasMetrics)
		}
	}
	want(http.StatusUnauthorized, "https", "")
	want(http.StatusUnauthorized, "https", "Bearer ")
	want(http.StatusUnauthorized, "https", "Bearer made-up")
	want(http.StatusUnauthorized, "https", "Basic "+reader)
	want(http.StatusForbidden, "https", "Bearer "+other)
	want(http.StatusBadRequest, "http", "Bearer "+reader)
	want(http.StatusOK, "https", "Bearer "+reader)

	reviews := r.proxy.Count(faultproxy.Match{Resource: "tokenreviews"})
	want(http.StatusOK, "https", "bearer "+reader)
	if r.proxy.Count(faultproxy.Match{Resource: "tokenreviews"}) != reviews {
		t.Error("a second scrape was reviewed again")
	}

	for _, resource := range []string{"tokenreviews", "subjectaccessreviews"} {
		rule := r.proxy.Inject(faultproxy.Match{Resource: resource}, faultproxy.Fault{Status: http.StatusForbidden})
		want(http.StatusServiceUnavailable, "https", "Bearer "+late)
		rule.Remove()
	}
	want(http.StatusOK, "https", "Bearer "+late)
	if strings.Contains(r.log(), reader) || strings.Contains(r.log(), late) {
		t.Error("the log holds a token")
	}
}

func TestSecureMetricsFollowAMountedCertificate(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	authorization := "Bearer " + w.token("reader", "/metrics")
	launch(t, nil, "--kubeconfig", w.cluster.Kubeconfig(), "--metrics-secure", "--metrics-cert-dir", dir).wantExit(1)

	must(t, certs.WriteFiles(dir, "127.0.0.1"))
	r := w.start("a", "--metrics-secure", "--metrics-cert-dir", dir)
	for range 2 {
		certificate, err := os.ReadFile(filepath.Join(dir, "tls.crt"))
		must(t, err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(certificate)
		if code, _ := r.scrape("https", &tls.Config{RootCAs: roots}, authorization); code != http.StatusOK {
			t.Errorf("got %d", code)
		}
		must(t, certs.WriteFiles(dir, "127.0.0.1"))
	}
}

func TestSecureMetricsHaveNoOpenDoor(t *testing.T) {
	config := &rest.Config{Host: "127.0.0.1:1"}
	for name, o := range map[string]manager.Options{
		"a shared port":           {MetricsSecure: true, MetricsAddress: ":8080", ProbeAddress: ":8080"},
		"a certificate to no end": {MetricsCertDir: "certs"},
	} {
		if _, err := manager.New(config, o); err == nil || !strings.Contains(err.Error(), "--metrics-secure") {
			t.Errorf("%s: %v", name, err)
		}
	}
	m, err := manager.New(config, manager.Options{MetricsSecure: true})
	must(t, err)
	reply := httptest.NewRecorder()
	m.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusUnauthorized {
		t.Errorf("the embedded handler answers %d", reply.Code)
	}
}
