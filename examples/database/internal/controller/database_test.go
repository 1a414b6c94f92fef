package controller_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/postgres"
)

var ordersLabel = map[string]string{"db.example.com/database": "orders"}

func serviceMonitor() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": map[string]any{"name": "orders"},
	}}
}

// databases is an administrator's client, for what the typed helpers cannot send.
func (w world) databases() dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(w.Config()).Resource(dbv1.SchemeGroupVersion.WithResource("databases")).Namespace(w.Namespace)
}

func TestADatabaseGetsItsChildrenAndIsReadyWithItsPods(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	w.equal("the verdict on a new Database", w.verdict(db), kstatus.InProgressStatus)
	w.contains("the message", w.waitForReason(db, "ChildNotReady"), "StatefulSet orders")
	servers := w.rollOut(db)
	w.equal("the verdict", w.verdict(db), kstatus.CurrentStatus)
	w.equal("the image", servers.Spec.Template.Spec.Containers[0].Image, "postgres:17")
	w.equal("the storage", servers.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String(), "1Gi")

	clients, pods := &corev1.Service{ObjectMeta: named("orders")}, &corev1.Service{ObjectMeta: named(servers.Spec.ServiceName)}
	config := &corev1.ConfigMap{ObjectMeta: named("orders")}
	w.Get(clients)
	w.Get(pods)
	w.Get(config)
	w.equal("the Pod that clients reach", clients.Spec.Selector[appsv1.StatefulSetPodNameLabel], "orders-0")
	w.equal("the address of the Pods' Service", pods.Spec.ClusterIP, corev1.ClusterIPNone)
	w.contains("the settings", config.Data["postgresql.conf"], "cluster_name = 'orders'")
	w.equal("a budget or a monitor exists", w.Exists(&policyv1.PodDisruptionBudget{ObjectMeta: named("orders")}) || w.Exists(serviceMonitor()), false)

	drift := func() { w.Update(config, func() { config.Data["postgresql.conf"] = "" }) }
	w.equal("the writes after drift", w.writesDuring(drift), []string{"patch configmaps orders"})
	w.equal("the writes after a restart", w.writesDuring(w.Restart), []string(nil))
	w.Delete(db)
	w.WaitForDeletion(servers)
}

func TestADatabaseFollowsItsClass(t *testing.T) {
	w := start(t)
	w.Stop()
	db := w.newDatabase(dbv1.DatabaseSpec{})
	w.Delete(w.class)
	w.Restart()
	w.contains("the message", w.waitForReason(db, "NoClass"), w.class.Name)

	class := &dbv1.DatabaseClass{ObjectMeta: named(w.class.Name), Spec: w.class.Spec}
	w.Create(class)
	servers := w.rollOut(db)
	w.Update(class, func() { class.Spec.Image = "postgres:17.1" })
	w.WaitFor(servers, func() bool { return servers.Spec.Template.Spec.Containers[0].Image == "postgres:17.1" })
	w.waitForReason(db, "ChildNotReady")
}

func TestThePasswordIsMadeOnce(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	secret := &corev1.Secret{ObjectMeta: named("orders-password")}
	w.WaitFor(secret, nil)
	first := string(secret.Data["password"])
	w.Update(db, func() { db.Spec.Replicas = ptr.To[int32](2) })
	w.Restart()
	w.WaitForIdle()
	if w.Get(secret); len(first) < 16 || string(secret.Data["password"]) != first {
		t.Errorf("the password was %q, and is %q", first, secret.Data["password"])
	}
}

func TestALostPasswordIsAskedFor(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	w.rollOut(db)
	secret := &corev1.Secret{ObjectMeta: named("orders-password")}
	w.Get(secret)
	first := secret.DeepCopy()
	w.Delete(secret)
	w.contains("the message", w.waitForReason(db, "NoPassword"), secret.Name)
	w.equal("the verdict", w.verdict(db), kstatus.FailedStatus)

	w.Update(secret, func() { secret.Data = first.Data })
	w.waitForReason(db, "Reconciled")
}

func TestVolumesThatWereLeftGetNoNewPassword(t *testing.T) {
	w := start(t)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named("data-orders-0"), Spec: postgres.Volume(resource.MustParse("1Gi"))}
	claim.Labels, claim.Finalizers = ordersLabel, []string{"kubernetes.io/pvc-protection"}
	w.Create(claim)
	w.WaitForIdle()
	db := w.newDatabase(dbv1.DatabaseSpec{})
	w.waitForReason(db, "NoPassword")

	w.Delete(claim)
	w.WaitForIdle()
	w.Delete(&corev1.Secret{ObjectMeta: named("orders-password")})
	w.rollOut(db)
}

func TestScalingAndTheDisruptionBudget(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named("orders")}
	for _, replicas := range []int32{3, 1, 2, 0} {
		patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
		_, err := w.databases().Patch(t.Context(), db.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "scale")
		w.must(err)
		w.equal("the StatefulSet's replicas", *w.rollOut(db).Spec.Replicas, replicas)
		w.equal(fmt.Sprint("a budget exists for ", replicas), w.Exists(budget), replicas > 1)

		w.WaitForIdle()
		scale, err := w.databases().Get(t.Context(), db.Name, metav1.GetOptions{}, "scale")
		w.must(err)
		w.equal("the scale's status", scale.Object["status"],
			map[string]any{"replicas": int64(replicas), "selector": "db.example.com/database=orders"})
	}
	w.equal("the budget's selector", budget.Spec.Selector.MatchLabels, ordersLabel)
}

func TestAPausedDatabaseIsLeftAlone(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{Paused: true, Replicas: ptr.To[int32](2)})
	w.WaitForIdle()
	w.Get(db)
	w.equal("the writes and the verdict, if it begins paused", []any{w.Writes(), w.verdict(db)}, []any{[]string(nil), kstatus.InProgressStatus})

	w.Update(db, func() { db.Spec.Paused = false })
	w.rollOut(db)
	w.WaitForIdle()
	w.Get(db)
	before := db.Status
	config, budget := &corev1.ConfigMap{ObjectMeta: named("orders")}, &policyv1.PodDisruptionBudget{ObjectMeta: named("orders")}
	pause := func() { w.Update(db, func() { db.Spec.Paused, db.Spec.Replicas = true, ptr.To[int32](1) }) }
	w.equal("the writes on pausing", w.writesDuring(pause), []string(nil))
	w.equal("the writes for a deleted child", w.writesDuring(func() { w.Delete(config) }), []string(nil))
	w.Get(db)
	w.equal("the status", db.Status, before)

	w.Update(db, func() { db.Spec.Paused = false })
	w.WaitFor(config, nil)
	w.WaitForDeletion(budget)
}

func TestMoreStorageKeepsThePodsAndGrowsTheirVolumes(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	servers := w.rollOut(db)
	old := servers.UID

	// These are what the StatefulSet's controller and a provisioner would make.
	pod := &corev1.Pod{ObjectMeta: named("orders-0"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}}}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(servers, servers.GroupVersionKind())}
	w.Create(pod)
	disks := &storagev1.StorageClass{ObjectMeta: named(w.Namespace), Provisioner: "example.com/disks", AllowVolumeExpansion: ptr.To(true)}
	w.Create(disks)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named("data-orders-0"), Spec: postgres.Volume(resource.MustParse("1Gi"))}
	claim.Labels, claim.Spec.StorageClassName = ordersLabel, &disks.Name
	w.Create(claim)
	w.UpdateStatus(claim, func() { claim.Status.Phase = corev1.ClaimBound })

	stop := w.FailRequests("patch persistentvolumeclaims", apierrors.NewServiceUnavailable("no room"))
	w.Update(db, func() { db.Spec.Storage = ptr.To(resource.MustParse("2048Mi")) })
	w.contains("the message", w.waitForReason(db, "CannotGrow"), "no room")
	stop()
	w.waitForReason(db, "ChildNotReady")
	servers = w.rollOut(db)
	w.Get(claim)
	w.Get(pod)
	w.equal("the StatefulSet is new", servers.UID != old, true)
	w.equal("the size of new volumes", servers.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String(), "2Gi")
	w.equal("the size of the old volume", claim.Spec.Resources.Requests.Storage().String(), "2Gi")
	w.equal("the Pod's owners and deletion", []any{len(pod.OwnerReferences), pod.DeletionTimestamp == nil}, []any{0, true})

	w.Update(db, func() { db.Spec.Storage = ptr.To(resource.MustParse("1Gi")) })
	w.waitForReason(db, "ChildNotReady")
	w.Get(claim)
	w.equal("its size after asking for less", claim.Spec.Resources.Requests.Storage().String(), "2Gi")
}

func TestThePodTemplateIsLaidOverOurs(t *testing.T) {
	w := start(t)
	memory := corev1.ResourceRequirements{Requests: corev1.ResourceList{"memory": resource.MustParse("1Gi")}}
	db := w.newDatabase(dbv1.DatabaseSpec{PodTemplate: &dbv1.PodTemplate{
		Metadata: &dbv1.PodMetadata{Labels: map[string]string{"team": "shop", "db.example.com/database": "another"}},
		Spec: &dbv1.PodSpec{NodeSelector: map[string]string{"disk": "ssd"}, Containers: []dbv1.Container{
			{Name: "exporter", Image: "exporter:1"},
			{Name: "database", Args: []string{"-N", "50"}, Env: []dbv1.EnvVar{{Name: "TZ", Value: "UTC"}}, Resources: &memory},
		}},
	}})
	pod := w.rollOut(db).Spec.Template
	w.equal("the labels", pod.Labels, map[string]string{"team": "shop", "db.example.com/database": "orders"})
	w.equal("the node selector", pod.Spec.NodeSelector, map[string]string{"disk": "ssd"})
	summarize := func(pod corev1.PodTemplateSpec) (containers []string) {
		for _, c := range pod.Spec.Containers {
			containers = append(containers, fmt.Sprintf("%s %s, %d variables, memory %s", c.Name, c.Image, len(c.Env), c.Resources.Requests.Memory()))
		}
		return containers
	}
	w.equal("the containers", summarize(pod), []string{"database postgres:17, 3 variables, memory 1Gi", "exporter exporter:1, 0 variables, memory 0"})
	server := pod.Spec.Containers[0]
	w.contains("the server's command line", strings.Join(slices.Concat(server.Command, server.Args), " "), "/config/postgresql.conf -N 50")
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data"})
	w.mustBeRestricted(pod)

	w.Update(db, func() { db.Spec.PodTemplate.Metadata.Labels["team"] = "no spaces" })
	w.contains("the message", w.waitForReason(db, "InvalidPodTemplate"), "spec.podTemplate.metadata.labels")
	w.equal("the verdict", w.verdict(db), kstatus.FailedStatus)

	w.Update(db, func() {
		db.Spec.PodTemplate = &dbv1.PodTemplate{Spec: &dbv1.PodSpec{NodeSelector: map[string]string{"no spaces": ""}}}
	})
	w.contains("the message", w.waitForReason(db, "InvalidStatefulSet"), "nodeSelector")
	w.equal("the verdict", w.verdict(db), kstatus.FailedStatus)

	w.Update(db, func() { db.Spec.PodTemplate = nil })
	w.equal("the containers with no template", summarize(w.rollOut(db).Spec.Template), []string{"database postgres:17, 2 variables, memory 0"})
	w.equal("the verdict", w.verdict(db), kstatus.CurrentStatus)
}

func TestTheSchemaRefusesPrivilegesAndNonsense(t *testing.T) {
	w := start(t)
	create := func(name, spec string) error {
		db := new(unstructured.Unstructured)
		w.must(json.Unmarshal(fmt.Appendf(nil, `{"apiVersion":"db.example.com/v1","kind":"Database","spec":%s}`, spec), db))
		db.SetName(name)
		w.must(unstructured.SetNestedField(db.Object, w.class.Name, "spec", "className"))
		options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
		_, err := w.databases().Create(t.Context(), db, options)
		return err
	}
	w.must(create("orders", `{"storage":1073741824,"podTemplate":{"metadata":{"annotations":{"example.com/note":""}}}}`))
	w.contains("the refusal", fmt.Sprint(create("1.orders", `{}`)), "must suit a Service")
	for spec, want := range map[string]string{
		`{"storage":"much"}`: "spec.storage",
		`{"storage":"0"}`:    "must be above zero",
		`{"podTemplate":{"spec":{"serviceAccountName":"admin"}}}`:                                                               "unknown field",
		`{"podTemplate":{"spec":{"hostNetwork":true}}}`:                                                                         "unknown field",
		`{"podTemplate":{"spec":{"hostPID":true}}}`:                                                                             "unknown field",
		`{"podTemplate":{"spec":{"volumes":[{"name":"root","hostPath":{"path":"/"}}]}}}`:                                        "unknown field",
		`{"podTemplate":{"spec":{"containers":[{"name":"database","ports":[{"hostPort":22}]}]}}}`:                               "unknown field",
		`{"podTemplate":{"spec":{"containers":[{"name":"database","securityContext":{"privileged":true}}]}}}`:                   "unknown field",
		`{"podTemplate":{"spec":{"containers":[{"name":"database","env":[{"name":"A","valueFrom":{}}]}]}}}`:                     "unknown field",
		`{"podTemplate":{"spec":{"containers":[{"name":"database","env":[{"name":"PGDATA","value":"/tmp"}]}]}}}`:                "cannot be changed",
		`{"podTemplate":{"spec":{"containers":[{"name":"database","env":[{"name":"POSTGRES_PASSWORD"}]}]}}}`:                    "cannot be changed",
		`{"podTemplate":{"spec":{"containers":[{"name":"sidecar"}]}}}`:                                                          "needs an image",
		`{"podTemplate":{"metadata":{"annotations":{"container.apparmor.security.beta.kubernetes.io/database":"unconfined"}}}}`: "AppArmor",
	} {
		w.contains("the refusal of "+spec, fmt.Sprint(create("orders", spec)), want)
	}
}

func TestMonitoringBeginsOnceItsCRDIsThere(t *testing.T) {
	const crd = "servicemonitors.monitoring.coreos.com"
	w := startWith(t, withServiceMonitors, ctrltest.WithoutCRDs(crd))
	db := w.newDatabase(dbv1.DatabaseSpec{Monitoring: true})
	w.rollOut(db)

	w.InstallCRD(crd)
	monitor := serviceMonitor()
	w.WaitFor(monitor, nil)
	selector, _, err := unstructured.NestedStringMap(monitor.Object, "spec", "selector", "matchLabels")
	w.must(err)
	pods := &corev1.Service{ObjectMeta: named("orders-pods")}
	w.Get(pods)
	w.equal("the monitor's selector and the Service's label", []any{selector, pods.Labels["db.example.com/database"]}, []any{ordersLabel, "orders"})

	w.Update(db, func() { db.Spec.Monitoring = false })
	w.WaitForDeletion(monitor)
}

func TestASuccessorAdoptsTheOrphans(t *testing.T) {
	w := start(t)
	spec := dbv1.DatabaseSpec{Replicas: ptr.To[int32](2), Monitoring: true}
	db := w.newDatabase(spec)
	secret := &corev1.Secret{ObjectMeta: named("orders-password")}
	children := map[object]types.UID{}
	for _, child := range []object{
		w.rollOut(db), secret, serviceMonitor(), &corev1.ConfigMap{ObjectMeta: named("orders")},
		&corev1.Service{ObjectMeta: named("orders")}, &corev1.Service{ObjectMeta: named("orders-pods")},
		&policyv1.PodDisruptionBudget{ObjectMeta: named("orders")},
	} {
		w.Get(child)
		children[child] = child.GetUID()
	}
	password := string(secret.Data["password"])

	w.must(w.databases().Delete(t.Context(), db.Name, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationOrphan)}))
	w.WaitForDeletion(db)
	successor := w.newDatabase(spec)
	w.WaitForCondition(successor, "Ready", metav1.ConditionTrue)
	for child, uid := range children {
		if w.Get(child); child.GetUID() != uid || !metav1.IsControlledBy(child, successor) {
			t.Errorf("the %T %s was replaced, or has the owners %v", child, child.GetName(), child.GetOwnerReferences())
		}
	}
	w.equal("the password", string(secret.Data["password"]), password)
}

func TestASecretIsAdoptedOnlyIfItIsOffered(t *testing.T) {
	w := start(t)
	secret := &corev1.Secret{ObjectMeta: named("orders-password"), StringData: map[string]string{"password": "theirs"}}
	w.Create(secret)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	w.waitForReason(db, "NotOurs")
	w.equal("a StatefulSet reads the Secret", w.Exists(&appsv1.StatefulSet{ObjectMeta: named("orders")}), false)

	w.Update(secret, func() { secret.Labels = map[string]string{"db.example.com/password-for": "orders"} })
	w.rollOut(db)
	w.Get(secret)
	w.equal("the password, and whether it is the Database's", []any{string(secret.Data["password"]), metav1.IsControlledBy(secret, db)}, []any{"theirs", true})
}
