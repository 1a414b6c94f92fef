//go:build unix

package manager_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
)

func TestDefaultsAndACleanExit(t *testing.T) {
	w := newWorld(t)
	r := w.start("a").waitUntilReady()
	r.waitForLog(`"msg":"Ready"`)
	w.put("x", "")
	w.waitUntilDone("x")
	r.waitForReply("probes", "/healthz", http.StatusOK)
	r.terminate()
	r.wantExit(0)
	if n := r.proxy.Count(faultproxy.Match{Resource: "leases"}); n > 0 {
		t.Errorf("%d requests for a lease, without --leader-elect", n)
	}
	if log := r.log(); strings.Contains(log, "pprof") || strings.Contains(log, "explain") || strings.Contains(log, `"ERROR"`) {
		t.Error("the log shows pprof, explain or an error")
	}
}

func TestHelpNamesEveryFlag(t *testing.T) {
	t.Parallel()
	r := launch(t, nil, "--help")
	r.wantExit(0)
	for name := range strings.FieldsSeq(`kubeconfig context workers namespace selector resync leader-elect leader-election-namespace
		leader-election-id metrics-bind-address health-probe-bind-address pprof-bind-address debug-bind-address shutdown-grace kube-api-qps log-level log-format`) {
		r.waitForLog("  --" + name)
	}
	r.waitForLog("lease", `(default "sample-shop")`)
}

func TestAWrongCommandLineIsExplained(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--wrokers=3":                          "not defined: -wrokers",
		"--workers=-1":                         "--workers: must not be negative",
		"--selector=a==(":                      "must be a label selector",
		"--namespace=a,,b":                     "names of namespaces",
		"--webhook-service=shop":               "the name and the namespace of a Service",
		"--debug-bind-address=:8082":           "must be a loopback address",
		"--resync=soon":                        "a duration such as",
		"--log-level=loud":                     "error, info, debug",
		"--log-format=xml":                     "text or json",
		"--leader-election-id=A_b":             "--leader-election-id",
		"--leader-election-lease-duration=1ms": "at least 1s",
		"--leader-elect true":                  `unexpected argument "true"`,
	} {
		r := launch(t, nil, strings.Fields(args)...)
		r.wantExit(2)
		r.waitForLog(want)
	}
}

func TestTheClusterIsFoundAsKubectlFindsIt(t *testing.T) {
	w := newWorld(t)
	current, other := w.cluster.Proxy(t, nil), w.cluster.Proxy(t, nil)
	config := clientcmdapi.NewConfig()
	config.CurrentContext = "current"
	for name, proxy := range map[string]*faultproxy.Proxy{"current": current, "other": other} {
		config.Clusters[name] = &clientcmdapi.Cluster{Server: proxy.Config().Host, CertificateAuthorityData: proxy.Config().CAData}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, Namespace: w.namespace}
	}
	home := t.TempDir()
	path := filepath.Join(home, ".kube", "config")
	must(t, clientcmd.WriteToFile(*config, path))

	for _, test := range []struct {
		env  string
		args []string
		want *faultproxy.Proxy
	}{
		{"HOME=" + home, nil, current},
		{"KUBECONFIG=" + path, nil, current},
		{"KUBECONFIG=" + filepath.Join(home, "absent"), []string{"--kubeconfig", path, "--context", "other"}, other},
	} {
		r := launch(t, []string{test.env}, append(test.args, "--namespace", w.namespace, "--leader-elect")...)
		r.waitForLog("msg=Starting", "server="+test.want.Config().Host)
		r.waitForLog("Acquired the lease", "lease="+w.namespace+"/sample-shop")
		r.terminate()
		r.wantExit(0)
	}
	for want, args := range map[string][]string{
		"pass --kubeconfig": nil,
		"no such file":      {"--kubeconfig", filepath.Join(home, "absent")},
		"nowhere":           {"--kubeconfig", path, "--context", "nowhere"},
	} {
		r := launch(t, nil, args...)
		r.wantExit(1)
		r.waitForLog(want)
	}
}

func TestAPortInUseNamesItsFlag(t *testing.T) {
	w := newWorld(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	r := w.start("a", "--health-probe-bind-address", taken.Addr().String())
	r.wantExit(1)
	r.waitForLog("choose another --health-probe-bind-address")
}

func TestSelectorsAndLeasesSplitACluster(t *testing.T) {
	w := newWorld(t)
	elsewhere := newWorldOn(t, w.cluster)
	elsewhere.put("foreign", "", "shard=a")
	for _, shard := range []string{"a", "b"} {
		w.put("in-"+shard, "", "shard="+shard)
	}
	for _, shard := range []string{"a", "b"} {
		r := w.start(shard, "--selector", "shard="+shard, "--leader-elect", "--leader-election-id", "shard-"+shard)
		w.waitUntilDone("in-" + shard)
		if all, own := w.reconcilesOf(shard, ""), w.reconcilesOf(shard, "in-"+shard); len(all) != len(own) {
			t.Errorf("shard %s ran %+v", shard, all)
		}
		r.waitForRequests(faultproxy.Match{Verb: "watch", Resource: "widgets"}, 1)
		for _, request := range r.proxy.Requests(faultproxy.Match{Resource: "widgets"}) {
			listing := request.Verb == "list" || request.Verb == "watch"
			if request.Namespace != w.namespace || listing && request.Query.Get("labelSelector") != "shard="+shard {
				t.Errorf("the server was asked for more: %v %v", request, request.Query)
			}
		}
	}
	if a, b := w.leaseHolder("shard-a"), w.leaseHolder("shard-b"); a == "" || b == "" || a == b {
		t.Errorf("the leases are held by %q and %q", a, b)
	}
}

func TestWorkersAndResync(t *testing.T) {
	w := newWorld(t)
	for i := range 3 {
		w.put(fmt.Sprint("x", i), "block")
	}
	r := w.start("a", "--workers=2", "--resync=200ms")
	w.waitForReconciles("a", "", 2)
	r.waitForReply("metrics", "/metrics", http.StatusOK,
		`controller_runtime_max_concurrent_reconciles{controller="widget"} 2`,
		`controller_runtime_active_workers{controller="widget"} 2`,
		`workqueue_depth{controller="widget",name="widget",priority=""} 1`)
	w.open()
	w.waitForReconciles("a", "x0", 4)
	r.waitForLog(`"why":"resync"`)
}

func TestTheRequestRateCanBeLimited(t *testing.T) {
	w := newWorld(t)
	const widgets, qps = 5, 5
	for i := range widgets {
		w.put(fmt.Sprint("x", i), "")
	}
	start := time.Now()
	w.start("a", fmt.Sprint("--kube-api-qps=", qps), "--kube-api-burst=1")
	for i := range widgets {
		w.waitUntilDone(fmt.Sprint("x", i))
	}
	// A slow machine can only make this longer.
	if took, least := time.Since(start), (3*widgets-1)*time.Second/qps; took < least {
		t.Errorf("%d writes took %v, want at least %v", 3*widgets, took, least)
	}
}

func TestReadyOnlyOnceTheCachesAreSynced(t *testing.T) {
	w := newWorld(t)
	proxy, release := w.cluster.Proxy(t, nil), make(chan struct{})
	proxy.Inject(faultproxy.Match{Resource: "configmaps"}, faultproxy.Fault{Before: func(faultproxy.Request) {
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}})
	r := w.startBehind(proxy, "a")
	r.waitForReply("probes", "/readyz", http.StatusInternalServerError, "[-]caches", "configmaps", "[+]permissions")
	r.waitForReply("probes", "/healthz", http.StatusOK)
	close(release)
	r.waitUntilReady()
}

func TestHealthzNoticesAStuckWorker(t *testing.T) {
	w := newWorld(t)
	r := w.start("a", "--timeout=5s", "--stuck-after=100ms").waitUntilReady()
	w.put("x", "hang")
	r.waitForReply("probes", "/healthz", http.StatusInternalServerError, "widget", w.namespace+"/x")
	w.open()
	r.waitForReply("probes", "/healthz", http.StatusOK)
}

func TestMetricsKeepControllerRuntimesNames(t *testing.T) {
	w := newWorld(t)
	r := w.start("a", "--leader-elect").waitUntilReady()
	const widget, queue = `{controller="widget"}`, `{controller="widget",name="widget"}`
	total := func(result string) string {
		return `controller_runtime_reconcile_total{controller="widget",result="` + result + `"} `
	}
	r.waitForReply("metrics", "/metrics", http.StatusOK, total("success")+"0\n", total("error")+"0\n", total("requeue")+"0\n", total("requeue_after")+"0\n",
		"controller_runtime_reconcile_panics_total"+widget+" 0\n", "controller_runtime_reconcile_timeouts_total"+widget+" 0\n")

	w.put("ok", "")
	w.put("later", "later")
	w.put("terminal", "terminal")
	host := strings.TrimPrefix(r.proxy.Config().Host, "https://")
	r.waitForReply("metrics", "/metrics", http.StatusOK, total("success")+"1\n", total("error")+"1\n", total("requeue_after")+"1\n",
		"controller_runtime_reconcile_errors_total"+widget+" 1\n",
		"controller_runtime_terminal_reconcile_errors_total"+widget+" 1\n",
		"controller_runtime_reconcile_time_seconds_count"+widget+" 3\n",
		"controller_runtime_active_workers"+widget+" 0\n",
		"workqueue_adds_total"+queue, "workqueue_retries_total"+queue,
		"workqueue_queue_duration_seconds_count"+queue, "workqueue_work_duration_seconds_count"+queue,
		"workqueue_unfinished_work_seconds"+queue, "workqueue_longest_running_processor_seconds"+queue,
		`rest_client_requests_total{code="201",host="`+host+`",method="PATCH"} 3`,
		`rest_client_request_duration_seconds_count{host="`+host+`",verb="PATCH"}`,
		`leader_election_master_status{name="sample-shop"} 1`,
		"go_goroutines ", "process_cpu_seconds_total ", "shop_stock 7\n")

	w.put("panic", "panic")
	w.put("waiting", "waiting")
	w.waitForReconciles("a", "panic", 2)
	w.waitForReconciles("a", "waiting", 2)
	if _, body := r.get("metrics", "/metrics"); strings.Contains(body, total("requeue")+"0\n") || strings.Contains(body, "panics_total"+widget+" 0\n") {
		t.Errorf("a panic or a wait was not counted:\n%s", body)
	}
}

func TestLogsNameTheControllerTheKeyAndWhy(t *testing.T) {
	w := newWorld(t)
	w.put("x", "")
	r := w.start("a")
	r.waitForLog(`"level":"DEBUG"`, `"controller":"widget"`, `"key":"`+w.namespace+`/x"`, `"why":"start"`)
	w.put("y", "terminal")
	r.waitForLog(`"level":"ERROR"`, `"controller":"widget"`, `"key":"`+w.namespace+`/y"`, `"why":"created"`, "out of paint")
	r.terminate()
	r.wantExit(0)
	for line := range strings.Lines(r.log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}

	quiet := w.start("b", "--log-format=text", "--log-level=error")
	quiet.waitForLog("level=ERROR", "controller=widget", "key="+w.namespace+"/y", "why=start")
	if log := quiet.log(); strings.Contains(log, "level=INFO") || strings.Contains(log, "level=DEBUG") {
		t.Error("the log has lines below its level")
	}
}

func TestAHighVerbosityLogsRequests(t *testing.T) {
	w := newWorld(t)
	w.start("a", "--log-level=6").waitForLog(`"verb":"GET"`, "/widgets")
}

func TestPprofHasItsOwnPort(t *testing.T) {
	w := newWorld(t)
	r := w.start("a", "--pprof-bind-address=127.0.0.1:0")
	const gzip = "\x1f\x8b"
	for path, want := range map[string]string{
		"": "/debug/pprof/heap", "goroutine?debug=1": "manager.Main", "heap?gc=1": gzip, "profile?seconds=0.1": gzip, "trace?seconds=0.1": " trace",
	} {
		r.waitForReply("pprof", "/debug/pprof/"+path, http.StatusOK, want)
	}
	r.waitForReply("pprof", "/debug/pprof/absent", http.StatusNotFound)
	r.waitForReply("metrics", "/debug/pprof/heap", http.StatusNotFound)
}

func TestTheManagerLinksLittle(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	must(t, err)
	if !strings.Contains(string(out), "k8s.io/client-go/rest\n") {
		t.Fatalf("go list printed %s", out)
	}
	for _, unwanted := range []string{"sigs.k8s.io/controller-", "k8s.io/client-go/kubernetes", "k8s.io/api/apps", "net/http/pprof", "ctrlgen/generator"} {
		if strings.Contains(string(out), unwanted) {
			t.Errorf("the manager imports %s", unwanted)
		}
	}
}
