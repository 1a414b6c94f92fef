package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
)

// reloadPeriod is short beside the minute that a kubelet takes to update a mounted Secret.
const reloadPeriod = 2 * time.Second

// Files is the certificate in a folder. Somebody else keeps it, and the bundles, current.
type Files struct {
	holder
	Dir string
}

// Run reads the files again and again. While they do not fit each other, the last pair that did is served.
func (f *Files) Run(ctx context.Context) {
	for {
		pair, err := tls.LoadX509KeyPair(filepath.Join(f.Dir, corev1.TLSCertKey), filepath.Join(f.Dir, corev1.TLSPrivateKeyKey))
		if err != nil {
			err = fmt.Errorf("--webhook-cert-dir must hold %s and %s: %w", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, err)
		} else {
			f.serve(ctx, &pair, true)
		}
		f.report(ctx, err)
		if !await.Receive(ctx, time.After(reloadPeriod)) {
			return
		}
	}
}

// BehindService is true, since files do not say who calls.
func (f *Files) BehindService() bool { return true }

// WriteFiles puts a new certificate for a host into a folder. The certificate is also its own bundle.
func WriteFiles(dir, host string) error {
	certPEM, keyPEM, err := issue([]string{host}, DefaultTiming().Lifetime)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, corev1.TLSCertKey), certPEM, 0o600),
		os.WriteFile(filepath.Join(dir, corev1.TLSPrivateKeyKey), keyPEM, 0o600),
	)
}
