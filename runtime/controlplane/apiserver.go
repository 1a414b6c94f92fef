package controlplane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"
)

// The files that the API server reads from the control plane's folder. It finds the first two through --cert-dir.
const (
	servingCertFile       = "apiserver.crt"
	servingKeyFile        = "apiserver.key"
	clientCAFile          = "client-ca.crt"
	serviceAccountKeyFile = "service-account.key"
)

func (s *Server) url() string { return fmt.Sprintf("https://%s:%d/", loopback, s.port) }

func checkFlags(extraFlags map[string]string) error {
	for _, name := range []string{"secure-port", "cert-dir"} {
		if _, given := extraFlags[name]; given {
			return fmt.Errorf("APIServerFlags has %s, which the control plane must choose itself: remove it", name)
		}
	}
	return nil
}

// configureAPIServer settles what a restart keeps: the port, the credentials and the flags.
func (s *Server) configureAPIServer(binary, etcdURL string, extraFlags map[string]string) (err error) {
	s.authority, err = newAuthority()
	if err != nil {
		return err
	}
	if err := s.writeCredentials(); err != nil {
		return err
	}
	s.port, err = freePort()
	if err != nil {
		return err
	}
	flags := map[string]string{
		"etcd-servers": etcdURL,
		"bind-address": loopback,
		"secure-port":  strconv.Itoa(s.port),
		"cert-dir":     s.dir,
		// Left alone, the server looks for a public address, and fails offline.
		"advertise-address":        loopback,
		"endpoint-reconciler-type": "none",

		"authorization-mode":               "RBAC",
		"service-account-issuer":           s.url(),
		"service-account-key-file":         filepath.Join(s.dir, serviceAccountKeyFile),
		"service-account-signing-key-file": filepath.Join(s.dir, serviceAccountKeyFile),
		// No controller makes a namespace's default service account, without which this plugin refuses every Pod.
		"disable-admission-plugins": "ServiceAccount",

		"allow-privileged":         "true",
		"service-cluster-ip-range": "10.0.0.0/24",
	}
	maps.Copy(flags, extraFlags)
	flags["client-ca-file"] = filepath.Join(s.dir, clientCAFile) // With any other, not even the administrator gets in.

	s.launch = &program{name: apiServerBinary, binary: binary, dir: s.dir}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		s.launch.args = append(s.launch.args, "--"+name+"="+flags[name])
	}
	return nil
}

func (s *Server) writeCredentials() error {
	serving, err := s.authority.issueServing()
	if err != nil {
		return err
	}
	serviceAccountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		servingCertFile:       serving.cert,
		servingKeyFile:        serving.key,
		clientCAFile:          s.authority.pem(),
		serviceAccountKeyFile: serviceAccountKey,
	} {
		if err := os.WriteFile(filepath.Join(s.dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// startAPIServer returns when the API server is ready, or has ended.
func (s *Server) startAPIServer(ctx context.Context) (err error) {
	s.apiServer, err = s.launch.start()
	if err != nil {
		return err
	}
	err = s.apiServer.await(ctx, s.waitUntilReady)
	// If our etcd lost its port to another control plane's, that one has answered in its place.
	return errors.Join(s.etcd.ended(), err)
}

func (s *Server) waitUntilReady(ctx context.Context) error {
	return eventually(ctx, "it to be ready", func(ctx context.Context) error {
		if err := s.client.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return err
		}
		_, err := s.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return err
	})
}
