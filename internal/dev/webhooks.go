package dev

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// webhooks are the project's, as a local server knows them. The manager keeps their certificate as it does on a cluster.
type webhooks struct {
	// address stays the same from one manager to the next. It is empty until there is a webhook.
	address   string
	installed []*unstructured.Unstructured
	// converts is true if the manager converts a CRD.
	converts bool
}

// exist reports whether a local server calls the manager.
func (w webhooks) exist() bool { return len(w.installed) > 0 || w.converts }

func (w *webhooks) chooseAddress() (err error) {
	if w.address == "" {
		w.address, err = freeAddress()
	}
	return err
}

// directConversions reads CRDs for a local server. Those that the manager converts lead to its address.
func (l *loop) directConversions(paths []string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	crds, err := manifest.ReadCRDs(paths...)
	if err != nil {
		return nil, fmt.Errorf("reading CRDs: %w", err)
	}
	l.webhooks.converts = slices.ContainsFunc(crds, manifest.ManagerConverts)
	for _, crd := range crds {
		if manifest.ManagerConverts(crd) {
			err = errors.Join(err, l.webhooks.chooseAddress())
			manifest.ConvertAt(crd, l.webhooks.address, nil)
		}
	}
	return crds, err
}

// installWebhooks makes the server's configurations equal to the project's. It returns the manager's flag for them, if any.
func (l *loop) installWebhooks(ctx context.Context) (flags []string, err error) {
	if !l.cluster.local {
		if _, err := os.Stat(filepath.Join(l.root, filepath.Dir(admission.File))); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		l.sayf("the webhooks do not run, because that cluster cannot call this machine")
		return []string{"--webhook-bind-address=0"}, nil
	}
	wanted, err := l.readWebhooks(filepath.Join(l.root, admission.File))
	if err != nil {
		return nil, err
	}

	for _, old := range l.webhooks.installed {
		isWanted := func(c *unstructured.Unstructured) bool {
			return c.GetKind() == old.GetKind() && c.GetName() == old.GetName()
		}
		if !slices.ContainsFunc(wanted, isWanted) {
			err = errors.Join(err, l.cluster.remove(ctx, old))
		}
	}
	for _, configuration := range wanted {
		err = errors.Join(err, l.cluster.apply(ctx, configuration))
	}
	l.webhooks.installed = wanted
	if err != nil {
		return nil, fmt.Errorf("installing the webhooks: %w", err)
	}
	if l.webhooks.exist() {
		flags = []string{"--webhook-bind-address=" + l.webhooks.address}
	}
	return flags, nil
}

func (l *loop) readWebhooks(file string) ([]*unstructured.Unstructured, error) {
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err := l.webhooks.chooseAddress(); err != nil {
		return nil, err
	}
	configurations, err := manifest.ReadWebhooks(file, l.webhooks.address)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, c := range configurations {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&c)
		if err != nil {
			return nil, err
		}
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	return objects, nil
}

func (c *cluster) remove(ctx context.Context, object *unstructured.Unstructured) error {
	resource, err := c.resourceOf(object)
	if err != nil {
		return err
	}
	return resource.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
}

// awaitWebhooks returns when the manager has a certificate, or has ended, or has had its time.
func (l *loop) awaitWebhooks(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	dialer := tls.Dialer{Config: &tls.Config{ServerName: "127.0.0.1"}}
	for l.manager.running() && ctx.Err() == nil {
		_, err := dialer.DialContext(ctx, "tcp", l.webhooks.address) // nothing here trusts its certificate
		if _, presented := errors.AsType[*tls.CertificateVerificationError](err); presented {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}
