package certs

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// These are stored on users' objects, so they never change.
const (
	fieldManager = "ctrlgen.dev/webhook-certificate" // no controller has it by default, whatever its name
	secretLabel  = "ctrlgen.dev/webhook-certificate"
)

// absentVersion is a version that no object has, so an apply that names it can only create.
const absentVersion = "1"

var secrets = kube.Resource{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("secrets"),
	Kind:                 "Secret",
	Namespaced:           true,
	Type:                 reflect.TypeFor[*corev1.Secret](),
}

// shared returns the certificate in the Secret. It first replaces one that is missing, old, or for other hosts. Of the
// replicas that do so at once, all but one get a conflict.
func (k *Keeper) shared(ctx context.Context, key kube.Key, hosts []string) (*tls.Certificate, error) {
	secret := new(corev1.Secret)
	switch found, err := k.Client.Get(ctx, secrets, key); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, err
	case found.Err != nil:
		return nil, found.Err
	default:
		secret = found.Value.(*corev1.Secret)
	}
	if len(secret.Data) > 0 && secret.Labels[secretLabel] == "" {
		return nil, fmt.Errorf("the Secret %s was not made by this manager: mount it and pass --webhook-cert-dir, or give it another name", key)
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err == nil && isFit(&pair, hosts) {
		return &pair, nil
	}

	certPEM, keyPEM, err := issue(hosts, k.Timing.Lifetime)
	if err != nil {
		return nil, err
	}
	// Unlike a POST, an apply that creates can be allowed for one name.
	_, err = k.Client.Patch(ctx, secrets, key, kube.Patch{Apply: true, Manager: fieldManager, Body: jsontree.Object{
		"apiVersion": "v1",
		"kind":       secrets.Kind,
		"metadata": jsontree.Object{
			"name": key.Name, "resourceVersion": cmp.Or(secret.ResourceVersion, absentVersion), "labels": jsontree.Object{secretLabel: "true"},
		},
		"type": cmp.Or(secret.Type, corev1.SecretTypeTLS),
		"data": map[string][]byte{corev1.TLSCertKey: certPEM, corev1.TLSPrivateKeyKey: keyPEM},
	}})
	if err != nil {
		return nil, err
	}
	pair, err = tls.X509KeyPair(certPEM, keyPEM)
	return &pair, err
}

func isFit(pair *tls.Certificate, hosts []string) bool {
	lacks := func(host string) bool { return pair.Leaf.VerifyHostname(host) != nil }
	return time.Now().Before(renewAt(pair.Leaf)) && !slices.ContainsFunc(hosts, lacks)
}
