// Package manifest reads the Kubernetes objects in a project's YAML and JSON files.
//
// The test harness, ctrlgen dev and the generator share it, so that a CustomResourceDefinition from which types can be
// generated can also be installed, and so that all agree on the fields by which a kind can be selected.
// It sends no request.
package manifest
