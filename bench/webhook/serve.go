package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	peerwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
	"github.com/ctrlgen/ctrlgen/runtime/webhook"
)

const (
	ourSide  = "ctrlgen"
	peerSide = "controller-runtime"

	defaultPath  = "/default/pod"
	validatePath = "/validate/pod"
)

// hooks are the functions that both sides serve.
type hooks struct{}

func (hooks) Default(_ context.Context, pod *corev1.Pod) error {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, "tier", "standard")
	for i, container := range pod.Spec.Containers {
		pod.Spec.Containers[i].ImagePullPolicy = cmp.Or(container.ImagePullPolicy, corev1.PullAlways)
	}
	return nil
}

func (hooks) ValidateCreate(context.Context, *corev1.Pod) (admission.Warnings, error) {
	return nil, nil
}
func (hooks) ValidateDelete(context.Context, *corev1.Pod) (admission.Warnings, error) {
	return nil, nil
}

func (hooks) ValidateUpdate(_ context.Context, old, pod *corev1.Pod) (admission.Warnings, error) {
	if old.Spec.ServiceAccountName != pod.Spec.ServiceAccountName {
		return nil, errors.New("the account is immutable")
	}
	return nil, nil
}

// runServer serves until its input ends. For each line of that it prints the CPU time that it has used, in nanoseconds.
func runServer(ctx context.Context, side, address, certDir string) error {
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			var usage syscall.Rusage
			_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for wrong arguments
			fmt.Println(int64(time.Duration(usage.Utime.Nano() + usage.Stime.Nano())))
		}
		os.Exit(0)
	}()
	if side == ourSide {
		return serveOurs(ctx, address, certDir)
	}
	return servePeer(ctx, address, certDir)
}

func serveOurs(ctx context.Context, address, certDir string) error {
	// With no controller and with mounted files, the manager sends no request.
	m, err := manager.New(&rest.Config{Host: "https://" + address}, manager.Options{WebhookAddress: address, WebhookCertDir: certDir})
	if err != nil {
		return err
	}
	server, err := webhook.New(m.Group(), "bench")
	if err != nil {
		return err
	}
	kind := cache.Kind[*corev1.Pod]{Version: "v1", Kind: "Pod", Resource: "pods", Namespaced: true}
	err = webhook.Admit(server, "pod", kind, webhook.Spec[*corev1.Pod]{
		Default: hooks{}.Default,
		Validate: func(ctx context.Context, old, pod *corev1.Pod) (webhook.Warnings, error) {
			warnings, err := hooks{}.ValidateUpdate(ctx, old, pod)
			return webhook.Warnings(warnings), err
		},
	})
	if err != nil {
		return err
	}
	return m.Run(ctx)
}

func servePeer(ctx context.Context, address, certDir string) error {
	host, portText, splitErr := net.SplitHostPort(address)
	port, portErr := strconv.Atoi(portText)
	if err := errors.Join(splitErr, portErr); err != nil {
		return err
	}
	server := peerwebhook.NewServer(peerwebhook.Options{Host: host, Port: port, CertDir: certDir})
	server.Register(defaultPath, admission.WithDefaulter[*corev1.Pod](scheme.Scheme, hooks{}))
	server.Register(validatePath, admission.WithValidator[*corev1.Pod](scheme.Scheme, hooks{}))
	return server.Start(ctx)
}
