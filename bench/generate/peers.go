//go:build tools

package main

// These keep the benchmark's input in go.mod.
import (
	_ "sigs.k8s.io/gateway-api/apis/v1"
	_ "sigs.k8s.io/gateway-api/apis/v1alpha2"
	_ "sigs.k8s.io/gateway-api/apis/v1beta1"

	_ "k8s.io/client-go/discovery/fake"
	_ "k8s.io/client-go/informers"
)
