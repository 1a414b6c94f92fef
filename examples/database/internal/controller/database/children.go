package database

import (
	"fmt"
	"maps"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/postgres"
)

const (
	databaseLabel = "db.example.com/database"
	serverPort    = 5432
	metricsPort   = 9187
)

func labelsOf(db *dbv1.Database) labels.Set { return labels.Set{databaseLabel: db.Name} }

func named(db *dbv1.Database, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: labelsOf(db)}
}

func podsServiceName(db *dbv1.Database) string { return db.Name + "-pods" }

func configFor(db *dbv1.Database) *corev1.ConfigMap {
	settings := fmt.Sprintf("cluster_name = '%s'\nlisten_addresses = '*'\nport = %d\n", db.Name, serverPort)
	return &corev1.ConfigMap{ObjectMeta: named(db, db.Name), Data: map[string]string{"postgresql.conf": settings}}
}

// servicesFor returns one for clients, which leads to the first Pod, and one that gives each Pod a name.
func servicesFor(db *dbv1.Database) []*corev1.Service {
	server := corev1.ServicePort{Name: "postgres", Port: serverPort}
	metrics := corev1.ServicePort{Name: "metrics", Port: metricsPort}
	firstPod := labels.Merge(labelsOf(db), labels.Set{appsv1.StatefulSetPodNameLabel: db.Name + "-0"})
	return []*corev1.Service{
		{
			ObjectMeta: named(db, db.Name),
			Spec:       corev1.ServiceSpec{Selector: firstPod, Ports: []corev1.ServicePort{server}},
		},
		{
			ObjectMeta: named(db, podsServiceName(db)),
			Spec: corev1.ServiceSpec{
				ClusterIP: corev1.ClusterIPNone, Selector: labelsOf(db), Ports: []corev1.ServicePort{server, metrics},
			},
		},
	}
}

// podFor lays the user's template over ours, and then sets what is not theirs to choose.
func podFor(db *dbv1.Database, class *dbv1.DatabaseClass) (corev1.PodTemplateSpec, error) {
	pod, err := controller.OverlayPodTemplate(serverPod(db, class), db.Spec.PodTemplate)
	if err != nil {
		return pod, err
	}
	maps.Copy(pod.Labels, labelsOf(db))
	postgres.Restrict(&pod.Spec)
	return pod, checkMetadata(pod.ObjectMeta)
}

// checkMetadata finds what the CRD's schema lets through, and no Pod could have.
func checkMetadata(pod metav1.ObjectMeta) error {
	path := field.NewPath("spec", "podTemplate", "metadata")
	faults := metav1validation.ValidateLabels(pod.Labels, path.Child("labels"))
	return append(faults, validation.ValidateAnnotations(pod.Annotations, path.Child("annotations"))...).ToAggregate()
}

func serverPod(db *dbv1.Database, class *dbv1.DatabaseClass) corev1.PodTemplateSpec {
	server := corev1.Container{
		Name:  "database",
		Image: class.Spec.Image,
		// The user's args would replace ours, and follow a command.
		Command: []string{"docker-entrypoint.sh", "postgres", "-c", "config_file=/config/postgresql.conf"},
		Env:     []corev1.EnvVar{{Name: "PGDATA", Value: "/data/postgres"}, postgres.Password("POSTGRES_PASSWORD", db)},
		Ports:   []corev1.ContainerPort{{Name: "postgres", ContainerPort: serverPort}},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
			Exec: &corev1.ExecAction{Command: []string{"pg_isready", "--host=localhost", "--username=" + postgres.User}},
		}},
		VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}, {Name: "config", MountPath: "/config"}},
	}
	config := corev1.Volume{Name: "config", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: db.Name}},
	}}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labelsOf(db)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{server}, Volumes: []corev1.Volume{config}},
	}
}

func statefulSetFor(db *dbv1.Database, pod corev1.PodTemplateSpec) *appsv1.StatefulSet {
	data := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: postgres.Volume(*db.Spec.Storage)}
	return &appsv1.StatefulSet{
		ObjectMeta: named(db, db.Name),
		Spec: appsv1.StatefulSetSpec{
			Replicas:             db.Spec.Replicas,
			ServiceName:          podsServiceName(db),
			Selector:             &metav1.LabelSelector{MatchLabels: labelsOf(db)},
			Template:             pod,
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{data},
		},
	}
}

func budgetFor(db *dbv1.Database) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: named(db, db.Name),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: ptr.To(intstr.FromInt32(1)),
			Selector:       &metav1.LabelSelector{MatchLabels: labelsOf(db)},
		},
	}
}

func monitorFor(db *dbv1.Database) *unstructured.Unstructured {
	monitor := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"selector":  map[string]any{"matchLabels": map[string]any{databaseLabel: db.Name}},
		"endpoints": []any{map[string]any{"port": "metrics"}},
	}}}
	monitor.SetName(db.Name)
	monitor.SetLabels(labelsOf(db))
	return monitor
}
