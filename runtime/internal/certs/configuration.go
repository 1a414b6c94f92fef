package certs

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/cert"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// The two kinds of configuration.
var (
	Mutating   = configurations("MutatingWebhookConfiguration", "mutatingwebhookconfigurations")
	Validating = configurations("ValidatingWebhookConfiguration", "validatingwebhookconfigurations")
)

func configurations(kind, resource string) kube.Resource {
	version := schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: "v1"}
	return kube.Resource{GroupVersionResource: version.WithResource(resource), Kind: kind}.Metadata()
}

// configuration is the part that both kinds share.
type configuration struct {
	Metadata struct {
		ResourceVersion string            `json:"resourceVersion"`
		Annotations     map[string]string `json:"annotations"`
	} `json:"metadata"`
	Webhooks []struct {
		ClientConfig clientConfig `json:"clientConfig"`
	} `json:"webhooks"`

	resource kube.Resource
	// whole also has the fields that this type lacks.
	whole jsontree.Object
}

type clientConfig struct {
	URL     string `json:"url"`
	Service struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"service"`
	CABundle []byte `json:"caBundle"`
}

// host returns the name that the API server looks for in a certificate.
func (c clientConfig) host() string {
	if address, err := url.Parse(c.URL); err == nil && c.URL != "" {
		return address.Hostname()
	}
	return c.Service.Name + "." + c.Service.Namespace + ".svc"
}

func (k *Keeper) read(ctx context.Context, resource kube.Resource) (*configuration, error) {
	text, err := k.Client.GetRaw(ctx, resource, kube.Key{Name: k.Name})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no %s %s: apply it, or pass --webhook-bind-address=0 to run without webhooks", resource.Kind, k.Name)
	}
	if err != nil {
		return nil, err
	}
	c := &configuration{resource: resource}
	c.whole, err = jsontree.Parse(text)
	if err := errors.Join(err, json.Unmarshal(text, c)); err != nil {
		return nil, err
	}
	if len(c.Webhooks) == 0 {
		return nil, fmt.Errorf("the %s %s has no webhook: apply it again", resource.Kind, k.Name)
	}
	return c, nil
}

// trust makes each bundle hold the shared certificate and the one that is served here, and drops those that are
// obsolete. It reports whether a bundle lacked the shared one.
func (k *Keeper) trust(ctx context.Context, c *configuration, shared *x509.Certificate) (lacked bool, err error) {
	needed := []*x509.Certificate{shared}
	if serving := k.current(); serving != nil {
		needed = append(needed, serving.Leaf)
	}
	webhooks, changed := c.whole["webhooks"].([]any), false
	for i, webhook := range c.Webhooks {
		old, _ := cert.ParseCertsPEM(webhook.ClientConfig.CABundle) // a bundle that does not parse is replaced
		lacked = lacked || !slices.ContainsFunc(old, shared.Equal)

		bundle := slices.DeleteFunc(slices.Clone(old), func(other *x509.Certificate) bool {
			return !slices.ContainsFunc(needed, other.Equal) && k.isObsolete(other, shared)
		})
		for _, certificate := range needed {
			if !slices.ContainsFunc(bundle, certificate.Equal) {
				bundle = append(bundle, certificate)
			}
		}
		if slices.Equal(bundle, old) {
			continue
		}
		text, err := cert.EncodeCertificates(bundle...)
		if err != nil {
			return lacked, err
		}
		jsontree.Member(webhooks[i].(jsontree.Object), "clientConfig")["caBundle"], changed = text, true
	}
	if !changed {
		return lacked, nil
	}
	// An apply would make us an owner of each webhook, which its manifest could then not remove. This owns only the bundles.
	patch := jsontree.Object{"metadata": jsontree.Object{"resourceVersion": c.Metadata.ResourceVersion}, "webhooks": webhooks}
	_, err = k.Client.Patch(ctx, c.resource, kube.Key{Name: k.Name}, kube.Patch{Manager: fieldManager, Body: patch})
	return lacked, err
}
