package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"strings"
	"time"
)

// backdating allows for an API server whose clock is behind.
const backdating = time.Hour

// namePrefix tells our certificates from others in a bundle, so it never changes.
const namePrefix = "ctrlgen webhooks "

func isOurs(certificate *x509.Certificate) bool {
	return strings.HasPrefix(certificate.Subject.CommonName, namePrefix)
}

// issue returns a certificate that is its own CA, and its key. So there is no key that could sign another.
func issue(hosts []string, lifetime time.Duration) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	now := time.Now()
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: namePrefix + rand.Text()},
		NotBefore:   now.Add(-backdating),
		NotAfter:    now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},

		BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return encode("CERTIFICATE", certDER), encode("PRIVATE KEY", keyDER), err
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func issuedAt(certificate *x509.Certificate) time.Time { return certificate.NotBefore.Add(backdating) }

// renewAt leaves a third of a certificate's life for a rotation that fails at first.
func renewAt(certificate *x509.Certificate) time.Time {
	return certificate.NotAfter.Add(-certificate.NotAfter.Sub(issuedAt(certificate)) / 3)
}
