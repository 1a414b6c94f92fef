package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
)

// startEtcd returns the URL of etcd once that is healthy.
func (s *Server) startEtcd(ctx context.Context, binary string) (string, error) {
	port, err := freePort()
	if err != nil {
		return "", err
	}
	url := fmt.Sprintf("http://%s:%d", loopback, port)
	s.etcd, err = program{
		name: etcdBinary, binary: binary, dir: s.dir, ownsDir: true,
		args: []string{
			"--data-dir=" + filepath.Join(s.dir, "data"),
			"--listen-client-urls=" + url,
			"--advertise-client-urls=" + url,
			"--listen-peer-urls=http://" + loopback + ":0",
		},
		// An etcd that is too old for this ignores the variable, but would refuse the flag.
		env: []string{"ETCD_UNSAFE_NO_FSYNC=true"},
	}.start()
	if err != nil {
		return "", err
	}
	return url, s.etcd.await(ctx, func(ctx context.Context) error {
		return eventually(ctx, "it to be healthy", func(ctx context.Context) error { return etcdHealth(ctx, url) })
	})
}

func etcdHealth(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/health", nil)
	if err != nil {
		return err
	}
	// Not the default client, which a test may have replaced, and which would keep the connection.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return errors.New(reply.Status)
	}
	return nil
}
