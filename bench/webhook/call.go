package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

func writeCertificate() (dir string, trust *x509.CertPool, err error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return "", nil, err
	}
	if dir, err = os.MkdirTemp("", "ctrlgen-bench-"); err != nil {
		return "", nil, err
	}
	trust, err = cert.NewPoolFromBytes(certPEM)
	return dir, trust, errors.Join(err,
		os.WriteFile(filepath.Join(dir, "tls.crt"), certPEM, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), keyPEM, 0o600))
}

// server is the process of one side.
type server struct {
	name, address string
	client        *http.Client
	input         io.WriteCloser
	output        *bufio.Reader
	cmd           *exec.Cmd
}

// start returns when the side answers. The result can be stopped also after an error.
func start(ctx context.Context, side, certDir string, trust *x509.CertPool) (*server, error) {
	// Like an API server's, this client keeps its connection and speaks HTTP/1.1.
	s := &server{name: side, client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trust}}}}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return s, err
	}
	s.address = free.Addr().String()
	self, selfErr := os.Executable()
	cmd := exec.CommandContext(ctx, self, "-serve", side, s.address, certDir)
	cmd.Stderr = os.Stderr
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(free.Close(), selfErr, inputErr, outputErr); err != nil {
		return s, err
	}
	if err := cmd.Start(); err != nil {
		return s, err
	}
	s.cmd, s.input, s.output = cmd, input, bufio.NewReader(output)
	first := works()[0]
	waitErr := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err = s.call(first)
		return err == nil, nil
	})
	return s, errors.Join(waitErr, err)
}

func (s *server) stop() {
	if s.cmd != nil {
		_, _ = s.input.Close(), s.cmd.Wait() // its figures have been taken
	}
}

// call returns how long an answer took, and fails unless that is the right one.
func (s *server) call(w work) (time.Duration, error) {
	began := time.Now()
	reply, err := s.client.Post("https://"+s.address+w.path+"?timeout=10s", "application/json", bytes.NewReader(w.body))
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	took := time.Since(began)

	var review admissionv1.AdmissionReview
	if err := errors.Join(err, json.Unmarshal(text, &review)); err != nil {
		return 0, err
	}
	if r := review.Response; r == nil || !r.Allowed || bytes.Contains(r.Patch, []byte("/metadata/labels/tier")) != w.patches {
		return 0, fmt.Errorf("the answer is %s", text)
	}
	return took, nil
}

func (s *server) cpuTime() (used time.Duration, err error) {
	if _, err = fmt.Fprintln(s.input); err == nil {
		_, err = fmt.Fscanln(s.output, &used)
	}
	return used, err
}

// turn holds the median latency of some calls, and the server's CPU time for each, in microseconds.
type turn struct{ latency, cpu float64 }

func (s *server) measure(w work, calls int) (turn, error) {
	before, err := s.cpuTime()
	if err != nil {
		return turn{}, err
	}
	latencies := make([]float64, calls)
	for i := range latencies {
		took, err := s.call(w)
		if err != nil {
			return turn{}, err
		}
		latencies[i] = float64(took) / float64(time.Microsecond)
	}
	after, err := s.cpuTime()
	return turn{latency: report.Median(latencies), cpu: float64((after - before).Microseconds()) / float64(calls)}, err
}
