// Package certs gives a webhook server its certificate: one from mounted files, or one that the replicas make, share and
// rotate by themselves.
package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/klog/v2"
)

// Source keeps a certificate current.
type Source interface {
	// Run returns when ctx has ended.
	Run(ctx context.Context)
	// Certificate is for [tls.Config.GetCertificate].
	Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// Ready returns nil if the API server will take the certificate.
	Ready() error
	// BehindService is false if calls are known to come straight to this process.
	BehindService() bool
}

// holder is the part that both sources share. A failure to renew a certificate that still works leaves it ready.
type holder struct {
	mu      sync.Mutex
	serving *tls.Certificate
	// settled is false while the API server may not know the first certificate yet.
	settled bool
	problem error
}

var errNone = errors.New("there is no trusted certificate yet")

func (h *holder) current() *tls.Certificate {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.serving
}

func (h *holder) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := h.current(); serving != nil {
		return serving, nil
	}
	return nil, errNone
}

func (h *holder) Ready() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !h.settled && h.problem != nil:
		return h.problem
	case !h.settled:
		return errNone
	case time.Now().After(h.serving.Leaf.NotAfter):
		return errors.Join(fmt.Errorf("the certificate expired at %s", h.serving.Leaf.NotAfter.Format(time.RFC3339)), h.problem)
	}
	return nil
}

func (h *holder) serve(ctx context.Context, certificate *tls.Certificate, settled bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.serving == nil || !h.serving.Leaf.Equal(certificate.Leaf) {
		klog.FromContext(ctx).Info("Serving a new certificate", "expires", certificate.Leaf.NotAfter)
	}
	h.serving, h.settled = certificate, settled
}

// report keeps the outcome of an attempt, and logs an error unless it repeats the one before.
func (h *holder) report(ctx context.Context, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil && ctx.Err() == nil && (h.problem == nil || h.problem.Error() != err.Error()) {
		klog.FromContext(ctx).Error(err, "Cannot keep the webhooks' certificate current; retrying")
	}
	h.problem = err
}
