// Package postgres holds what the Pods of a Database and of a Backup have in common.
package postgres

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
)

const (
	// User is the name of the superuser.
	User = "postgres"
	// PasswordKey is where a Database's Secret holds that user's password.
	PasswordKey = "password"
	// userID is that of the official image.
	userID = 999
)

// SecretName returns the name of the Secret with a Database's password.
func SecretName(db *dbv1.Database) string { return db.Name + "-password" }

// Password returns a variable that holds a Database's password.
func Password(name string, db *dbv1.Database) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: SecretName(db)},
		Key:                  PasswordKey,
	}}}
}

// Volume returns the claim to a volume of that size.
func Volume(size resource.Quantity) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}
}

// Restrict makes a Pod meet the restricted level of Pod Security, and gives it no access to the API server.
func Restrict(pod *corev1.PodSpec) {
	pod.AutomountServiceAccountToken = ptr.To(false)
	pod.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot:        ptr.To(true),
		RunAsUser:           ptr.To[int64](userID),
		FSGroup:             ptr.To[int64](userID),
		FSGroupChangePolicy: ptr.To(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	for i := range pod.Containers {
		pod.Containers[i].SecurityContext = &corev1.SecurityContext{
			AllowPrivilegeEscalation: ptr.To(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}
	}
}
