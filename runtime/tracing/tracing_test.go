//go:build unix

package tracing_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
	"github.com/ctrlgen/ctrlgen/runtime/tracing"
)

const (
	asManager   = "TRACING_TEST_AS_MANAGER"
	managerName = "TRACING_TEST_NAME"
)

func TestMain(m *testing.M) {
	if os.Getenv(asManager) == "" {
		os.Exit(m.Run())
	}
	go func() { // The test holds the other end, so this process cannot outlive it.
		_, _ = io.ReadAll(os.Stdin)
		os.Exit(3)
	}()
	options := manager.Options{Name: os.Getenv(managerName), Observers: []controller.Observer{{Transport: requireTraceparent}}}
	os.Exit(tracing.Main(flag.NewFlagSet("", flag.ContinueOnError), options, setUp))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func requireTraceparent(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodPatch && r.Header.Get("traceparent") != "" {
			fmt.Fprintln(os.Stderr, "a write has a traceparent")
		}
		return next.RoundTrip(r)
	})
}

// setUp declares a controller that puts its Widget's note into a selector, a Secret's key and its error.
func setUp(m *manager.Manager) error {
	client, err := corev1client.NewForConfigAndClient(m.Group().Config(), m.Group().HTTPClient())
	if err != nil {
		return err
	}
	return sample.Setup(m.Group(), &sample.Reconciler{Hook: func(ctx context.Context, w *sample.Widget) (ctrl.Result, error) {
		outgoing := propagation.MapCarrier{}
		otel.GetTextMapPropagator().Inject(ctx, outgoing)
		if outgoing["traceparent"] != "" {
			fmt.Fprintln(os.Stderr, "the program's own calls have a traceparent")
		}
		note, secrets := w.Spec.Note, client.Secrets(w.Namespace)
		_, listErr := secrets.List(ctx, metav1.ListOptions{LabelSelector: "a=" + note})
		invalid := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}, Data: map[string][]byte{note + " !": []byte(note)}}
		_, err := secrets.Create(ctx, invalid, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return ctrl.Done(), ctrl.WithReason("BadSecret", ctrl.TerminalError(errors.Join(listErr, err)))
	}})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// collector takes OTLP on loopback.
type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	mu  sync.Mutex
	got []*tracepb.ResourceSpans
}

func (c *collector) Export(_ context.Context, r *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.got = append(c.got, r.ResourceSpans...)
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func (c *collector) all() []*tracepb.ResourceSpans {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.got)
}

func (c *collector) serveHTTP(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collectorpb.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		if err := errors.Join(err, proto.Unmarshal(body, &request)); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("the collector got %s: %v", r.URL, err)
		}
		_, _ = c.Export(r.Context(), &request)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (c *collector) serveGRPC(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

// managerCommand runs this test as a manager with no other OpenTelemetry variables than vars.
func managerCommand(t *testing.T, c *testcluster.Cluster, namespace string, vars ...string) (*exec.Cmd, *strings.Builder) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "--kubeconfig="+c.Kubeconfig(), "--namespace="+namespace,
		"--metrics-bind-address=0", "--health-probe-bind-address=0")
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OTEL_") })
	cmd.Env = slices.Concat(inherited, []string{asManager + "=1", managerName + "=shop"}, vars)
	log := new(strings.Builder)
	cmd.Stderr = log
	_, err := cmd.StdinPipe()
	must(t, err)
	return cmd, log
}

// reconcileOnce runs a manager until it has reconciled one Widget, and returns its log.
func reconcileOnce(t *testing.T, c *testcluster.Cluster, vars ...string) string {
	namespace := c.Namespace(t)
	widgets := c.Dynamic.Resource(schema.GroupVersionResource{Group: sample.Group, Version: "v1", Resource: "widgets"}).Namespace(namespace)
	_, err := widgets.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": sample.Group + "/v1", "kind": "Widget", "metadata": map[string]any{"name": "w"}, "spec": map[string]any{"note": "hunter2"},
	}}, metav1.CreateOptions{})
	must(t, err)
	cmd, log := managerCommand(t, c, namespace, vars...)
	must(t, cmd.Start())
	testcluster.Eventually(t, func() error {
		w, err := widgets.Get(t.Context(), "w", metav1.GetOptions{})
		if err == nil && w.Object["status"] == nil {
			err = errors.New("the Widget has no status")
		}
		return err
	})
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	return log.String()
}

func TestTracing(t *testing.T) {
	cluster := testcluster.Shared(t, testcluster.List)
	crds, err := manifest.ReadCRDs(filepath.Join(sample.Dir(), "config/crd"))
	must(t, err)
	must(t, cluster.ApplyCRDs(t.Context(), crds...))

	t.Run("over HTTP by default", func(t *testing.T) {
		var c collector
		checkTrace(t, &c, "shop", reconcileOnce(t, cluster, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.serveHTTP(t)))
	})
	t.Run("over gRPC", func(t *testing.T) {
		var c collector
		checkTrace(t, &c, "paint", reconcileOnce(t, cluster,
			"OTEL_EXPORTER_OTLP_ENDPOINT="+c.serveGRPC(t), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_SERVICE_NAME=paint"))
	})
	for _, off := range []string{"OTEL_SDK_DISABLED=TRUE", "OTEL_TRACES_EXPORTER=none", "OTEL_TRACES_SAMPLER=always_off"} {
		t.Run(off, func(t *testing.T) {
			var c collector
			reconcileOnce(t, cluster, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.serveHTTP(t), off)
			if got := c.all(); len(got) > 0 {
				t.Errorf("the collector got %v", got)
			}
		})
	}
	t.Run("a collector that refuses stops nothing", func(t *testing.T) {
		refusing := httptest.NewServer(http.NotFoundHandler())
		defer refusing.Close()
		if log := reconcileOnce(t, cluster, "OTEL_EXPORTER_OTLP_ENDPOINT="+refusing.URL); !strings.Contains(log, `level=ERROR msg="Tracing failed"`) {
			t.Errorf("the log does not say so:\n%s", log)
		}
	})
	t.Run("with no name, and with settings that can be left out", func(t *testing.T) {
		var c collector
		log := reconcileOnce(t, cluster, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.serveHTTP(t), managerName+"=", "OTEL_RESOURCE_ATTRIBUTES=a=b,",
			"OTEL_TRACES_SAMPLER=sometimes", "OTEL_EXPORTER_OTLP_CERTIFICATE="+filepath.Join(t.TempDir(), "absent.crt"))
		checkTrace(t, &c, "ctrlgen", log)
		for _, fault := range []string{"OTEL_RESOURCE_ATTRIBUTES must be such as a=b", "sometimes", "absent.crt"} {
			if !regexp.MustCompile(`level=ERROR .*` + fault).MatchString(log) {
				t.Errorf("no line in the log's format has %q:\n%s", fault, log)
			}
		}
	})
	endpoint := new(collector).serveHTTP(t)
	_, port, _ := strings.Cut(endpoint, "127.0.0.1:")
	for wrong, want := range map[string]string{
		"OTEL_TRACES_EXPORTER=zipkin":                  "must be otlp or none",
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/json": "must be http/protobuf or grpc",

		"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:" + port:        "must be a URL",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=127.0.0.1:" + port: "must be a URL",
	} {
		t.Run("a wrong setting", func(t *testing.T) {
			cmd, log := managerCommand(t, cluster, "default", "OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint, wrong)
			name, _, _ := strings.Cut(wrong, "=")
			if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(log.String(), name) || !strings.Contains(log.String(), want) {
				t.Errorf("%s: %v\n%s", wrong, err, log)
			}
		})
	}
}

func checkTrace(t *testing.T, c *collector, service, log string) {
	var spans []*tracepb.Span
	for _, batch := range c.all() {
		wire, err := proto.Marshal(batch)
		must(t, err)
		if strings.Contains(string(wire), "hunter2") {
			t.Errorf("a span gives something away: %v", batch)
		}
		for _, a := range batch.Resource.Attributes {
			if a.Key == "service.name" && a.Value.GetStringValue() != service {
				t.Errorf("the service is %v, want %s", a.Value, service)
			}
		}
		for _, scope := range batch.ScopeSpans {
			spans = append(spans, scope.Spans...)
		}
	}
	var got []string
	for _, span := range spans {
		got = append(got, strings.TrimSpace(span.Name+" "+span.Status.GetMessage()))
	}
	want := []string{
		"patch widgets.sample.example.com", "apply configmaps", "list secrets", "create secrets UnprocessableEntity",
		"patch widgets.sample.example.com/status", "reconcile widget BadSecret",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s\n%s", diff, log)
	}
	root := spans[len(spans)-1]
	for _, span := range spans[:len(spans)-1] {
		if !slices.Equal(span.TraceId, root.TraceId) || !slices.Equal(span.ParentSpanId, root.SpanId) {
			t.Errorf("%s is not below the reconcile", span.Name)
		}
	}
	checkAttributeNames(t, spans)
	attributes := map[string]string{}
	for _, a := range root.Attributes {
		attributes[a.Key] = a.Value.GetStringValue()
	}
	if attributes["ctrlgen.object.name"] != "w" || attributes["ctrlgen.reconcile.result"] != "failed" || root.Status.Code != tracepb.Status_STATUS_CODE_ERROR {
		t.Errorf("the reconcile's span is %v", root)
	}
	for _, part := range []string{
		"reconcileID=" + attributes["ctrlgen.reconcile.id"] + " ", "hunter2", "a write has a traceparent", "own calls have a traceparent",
	} {
		if !strings.Contains(log, part) {
			t.Errorf("the log lacks %q:\n%s", part, log)
		}
	}
}

// checkAttributeNames pins the names, on which users' queries depend as they do on those of the spans.
func checkAttributeNames(t *testing.T, spans []*tracepb.Span) {
	got := map[string][]string{}
	for _, span := range spans {
		for _, a := range span.Attributes {
			got[span.Name] = append(got[span.Name], a.Key)
		}
	}
	for name, want := range map[string][]string{
		"reconcile widget": {
			"ctrlgen.controller", "ctrlgen.object.name", "ctrlgen.object.namespace",
			"ctrlgen.reconcile.causes", "ctrlgen.reconcile.id", "ctrlgen.reconcile.reason", "ctrlgen.reconcile.result",
		},
		"apply configmaps": {
			"ctrlgen.object.name", "ctrlgen.object.namespace", "http.request.method", "http.response.status_code", "server.address",
		},
		"create secrets": {
			"ctrlgen.object.namespace", "ctrlgen.request.dry_run", "http.request.method", "http.response.status_code", "server.address",
		},
	} {
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(got[name]))); diff != "" {
			t.Errorf("the attributes of %s: %s", name, diff)
		}
	}
}
