// Package controlplane runs a real kube-apiserver and etcd on loopback, for
// tests and local development. It never reads a kubeconfig and ignores
// USE_EXISTING_CLUSTER, so it cannot reach a real cluster.
//
// Each binary is looked for in the folder $KUBEBUILDER_ASSETS, then on PATH,
// then in the ctrlgen folder of the user's cache. An empty cache is filled from
// conda-forge if micromamba, mamba or conda is installed, and otherwise by
// envtest's download, whose index $CTRLGEN_ENVTEST_INDEX can point at a mirror.
//
// The servers end with the process that started them, however it ends.
//
// There is no kubelet or scheduler, and no built-in controller but the optional
// garbage collector: a Deployment makes no Pods.
package controlplane
