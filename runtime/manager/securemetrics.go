package manager

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"
)

func (o Options) validateMetrics() error {
	sharesPort := isOn(o.MetricsAddress) && !strings.HasSuffix(o.MetricsAddress, ":0") &&
		slices.Contains([]string{o.ProbeAddress, o.PprofAddress, o.DebugAddress}, o.MetricsAddress)
	switch {
	case o.MetricsCertDir != "" && !o.MetricsSecure:
		return errors.New("--metrics-cert-dir: has no effect without --metrics-secure")
	case o.MetricsSecure && sharesPort:
		return fmt.Errorf("--metrics-bind-address %q: with --metrics-secure it needs a port of its own", o.MetricsAddress)
	}
	return nil
}

// metricsTLS returns nil unless the metrics are served over TLS. That offers no HTTP/2, which a scrape has no use for.
func (o Options) metricsTLS() (*tls.Config, error) {
	if !o.MetricsSecure || !isOn(o.MetricsAddress) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.MetricsCertDir == "" {
		certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
		if err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(certPEM, keyPEM)
		config.Certificates = []tls.Certificate{pair}
		return config, err
	}
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(filepath.Join(o.MetricsCertDir, "tls.crt"), filepath.Join(o.MetricsCertDir, "tls.key"))
		return &pair, err
	}
	if _, err := config.GetCertificate(nil); err != nil {
		return nil, fmt.Errorf("--metrics-cert-dir must hold tls.crt and tls.key: %w", err)
	}
	return config, nil
}
