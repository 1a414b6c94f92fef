//go:build unix

package controlplane

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// processesOf returns the command lines that mention a server's folder.
func processesOf(t *testing.T, dir string) (found []string) {
	t.Helper()
	var lines []string
	if files, _ := filepath.Glob("/proc/[0-9]*/cmdline"); files != nil {
		for _, file := range files {
			line, _ := os.ReadFile(file) // The process may have ended.
			lines = append(lines, string(line))
		}
	} else {
		out, err := exec.Command("ps", "-Aww", "-o", "command").Output()
		must(t, err)
		lines = strings.Split(string(out), "\n")
	}
	for _, line := range lines {
		if strings.Contains(line, dir) {
			found = append(found, line)
		}
	}
	return found
}

func leftovers(t *testing.T, dir string) error {
	if found := processesOf(t, dir); found != nil {
		return fmt.Errorf("still running: %q", found)
	}
	if _, err := os.Stat(dir); err == nil {
		return errors.New(dir + " still exists")
	}
	return nil
}

func TestServer(t *testing.T) {
	// A kubeconfig that leads here stands for the user's real cluster.
	trap := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the existing cluster got %s %s", r.Method, r.URL)
	}))
	defer trap.Close()
	kubeconfig := filepath.Join(t.TempDir(), "config")
	must(t, WriteKubeconfig(kubeconfig, &rest.Config{Host: trap.URL}))
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("USE_EXISTING_CLUSTER", "true")

	ctx := t.Context()
	startCtx, endStart := context.WithCancel(ctx)
	s, err := Start(startCtx, Options{CRDs: []string{"testdata"}})
	endStart()
	must(t, err)
	defer func() { _ = s.Stop() }()
	cfg, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig())
	must(t, err)
	cfg.QPS = -1
	admin := kubernetes.NewForConfigOrDie(cfg).CoreV1().ConfigMaps("default")
	kept, err := admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}, metav1.CreateOptions{})
	must(t, err)

	t.Run("CRDs are served at once", func(t *testing.T) {
		must(t, s.InstallCRDs(ctx, "testdata/crds.yaml")) // Again: a replacement.
		for kind, resource := range map[string]string{"Widget": "widgets", "Relic": "relics"} {
			client := dynamic.NewForConfigOrDie(cfg).Resource(schema.GroupVersionResource{Group: "test.example.com", Version: "v1", Resource: resource})
			got, err := client.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "test.example.com/v1", "kind": kind, "metadata": map[string]any{"name": "a"}, "spec": map[string]any{"undeclared": "x"},
			}}, metav1.CreateOptions{})
			must(t, err)
			if value, _, _ := unstructured.NestedString(got.Object, "spec", "undeclared"); value != "x" {
				t.Errorf("%s lost a field: %v", kind, got)
			}
		}
		if err := s.InstallCRDs(ctx, "testdata/absent"); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("a missing path gave %v", err)
		}
	})

	t.Run("a user has exactly the rules granted", func(t *testing.T) {
		rule := func(verb string) rbacv1.PolicyRule {
			return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{verb}}
		}
		user, err := s.User(ctx, "reader", rule("get"))
		must(t, err)
		core := kubernetes.NewForConfigOrDie(user).CoreV1()
		_, err = core.ConfigMaps("default").Get(ctx, "kept", metav1.GetOptions{})
		must(t, err)
		must(t, s.Grant(ctx, "reader", "default", rule("list")))
		_, err = core.ConfigMaps("default").List(ctx, metav1.ListOptions{})
		must(t, err)
		if _, err := core.ConfigMaps("").List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("listing everywhere gave %v", err)
		}
	})

	t.Run("binding a built-in role takes the verb bind", func(t *testing.T) {
		rbacRule := func(resource, verb string) rbacv1.PolicyRule {
			return rbacv1.PolicyRule{APIGroups: []string{rbacv1.GroupName}, Resources: []string{resource}, Verbs: []string{verb}}
		}
		user, err := s.User(ctx, "binder", rbacRule("rolebindings", "create"))
		must(t, err)
		bind := func(role string) error {
			binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: role}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}}
			_, err := kubernetes.NewForConfigOrDie(user).RbacV1().RoleBindings("default").Create(ctx, binding, metav1.CreateOptions{})
			return err
		}
		// Each role has this rule from the one before.
		for _, role := range []string{"view", "edit", "admin"} {
			if err := bind(role); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), `"pods/log"`) {
				t.Errorf("binding %s gave %v", role, err)
			}
		}
		must(t, s.Grant(ctx, "binder", "default", rbacRule("clusterroles", "bind")))
		must(t, bind("admin"))
	})

	t.Run("service accounts get tokens that the server accepts", func(t *testing.T) {
		accounts := s.client.CoreV1().ServiceAccounts("default")
		_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "robot"}}, metav1.CreateOptions{})
		must(t, err)
		token, err := accounts.CreateToken(ctx, "robot", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
		must(t, err)
		robot := rest.AnonymousClientConfig(s.Config())
		robot.BearerToken = token.Status.Token
		reviews := kubernetes.NewForConfigOrDie(robot).AuthenticationV1().SelfSubjectReviews()
		review, err := reviews.Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		must(t, err)
		if name := review.Status.UserInfo.Username; name != "system:serviceaccount:default:robot" {
			t.Errorf("the token is that of %q", name)
		}
	})

	t.Run("a restart keeps data, address and credentials", func(t *testing.T) {
		must(t, s.Restart(ctx, func() {
			if _, err := admin.Get(ctx, "kept", metav1.GetOptions{}); err == nil {
				t.Error("the server answered while down")
			}
		}))
		got, err := admin.Get(ctx, "kept", metav1.GetOptions{})
		must(t, err)
		if got.UID != kept.UID {
			t.Errorf("the UID changed from %s to %s", kept.UID, got.UID)
		}
	})

	t.Run("garbage is collected", func(t *testing.T) {
		must(t, s.StartGarbageCollector(ctx))
		_, err := admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: "child", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "kept", UID: kept.UID}},
		}}, metav1.CreateOptions{})
		must(t, err)
		must(t, admin.Delete(ctx, "kept", metav1.DeleteOptions{}))
		must(t, eventually(ctx, "the child to go", func(ctx context.Context) error {
			if _, err := admin.Get(ctx, "child", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				return fmt.Errorf("get: %w", err)
			}
			return nil
		}))
	})

	t.Run("Stop leaves nothing", func(t *testing.T) {
		if len(processesOf(t, s.dir)) < 3 {
			t.Fatal("the test cannot see the servers")
		}
		must(t, s.Stop())
		must(t, leftovers(t, s.dir))
		if err := s.Restart(ctx, nil); !errors.Is(err, errStopped) {
			t.Errorf("a restart after Stop gave %v", err)
		}
	})
}

func TestAFlagThatTheAPIServerRefusesIsQuoted(t *testing.T) {
	_, err := Start(t.Context(), Options{APIServerFlags: map[string]string{"authorization-mode": "Whim"}})
	wantError(t, err, "kube-apiserver has ended", "Whim")
}

func TestAReservedFlagIsRefusedBeforeAnythingStarts(t *testing.T) {
	_, err := Start(t.Context(), Options{Etcd: filepath.Join(t.TempDir(), "absent"), APIServerFlags: map[string]string{"secure-port": "1"}})
	wantError(t, err, "APIServerFlags has secure-port")
}

func TestACancelledStartLeavesNothing(t *testing.T) {
	m, tmp := newMachine(t), t.TempDir()
	t.Setenv("TMPDIR", tmp)
	script(t, m.assets, apiServerBinary, "")
	script(t, m.assets, etcdBinary, `PATH=/usr/bin:/bin; : >"$HOME/started"; while :; do sleep 1; done`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_ = eventually(ctx, "etcd to start", func(context.Context) error {
			_, err := os.Stat(filepath.Join(m.home, "started"))
			return err
		})
	}()
	if _, err := Start(ctx, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 || processesOf(t, tmp) != nil {
		t.Errorf("left behind: %v, and the processes %q", left, processesOf(t, tmp))
	}
}

func TestServersEndWithAParentThatIsKilled(t *testing.T) {
	const role = "CONTROLPLANE_TEST_PARENT"
	if os.Getenv(role) != "" {
		s, err := Start(t.Context(), Options{})
		must(t, err)
		// Nor may they end earlier, because the Server is no longer referred to.
		dir, cfg := s.dir, s.Config()
		for range 3 {
			runtime.GC()
			_, err = kubernetes.NewForConfigOrDie(cfg).Discovery().ServerVersion()
			must(t, err)
		}
		fmt.Println(dir)
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	_, err := parent.StdinPipe()
	must(t, err)
	out, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	dir, _ := bufio.NewReader(out).ReadString('\n')
	dir = strings.TrimSpace(dir)
	running := processesOf(t, dir)
	_ = parent.Process.Kill()
	_ = parent.Wait()
	if !filepath.IsAbs(dir) || len(running) < 2 {
		t.Fatalf("the parent printed %q and ran %q", dir, running)
	}
	must(t, eventually(t.Context(), "the servers to end", func(context.Context) error { return leftovers(t, dir) }))
}
