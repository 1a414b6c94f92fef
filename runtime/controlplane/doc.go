// Package controlplane runs a real kube-apiserver and etcd on loopback, for
// tests and local development. It never reads a kubeconfig and ignores
// USE_EXISTING_CLUSTER, so it cannot reach a real cluster.
//
// Each binary is looked for in the folder $KUBEBUILDER_ASSETS, then on PATH,
// then in the ctrlgen folder of the user's cache. Where micromamba is installed,
// an empty cache is filled from conda-forge. Otherwise, or if that fails, it is
// filled from the official archive that envtest uses, whose checksum is pinned
// here. $CTRLGEN_ENVTEST_INDEX can name a mirror of envtest's index. That archive
// lacks kube-controller-manager, which alone is also installed with mamba or conda.
//
// The servers end with the process that started them, however it ends.
//
// There is no kubelet or scheduler, and no built-in controller but the optional
// garbage collector: a Deployment makes no Pods.
package controlplane
