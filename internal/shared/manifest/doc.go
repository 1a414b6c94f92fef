// Package manifest finds a project and reads the Kubernetes objects in its YAML and JSON files.
//
// The test harness, ctrlgen dev and the generator share it, so that a CustomResourceDefinition from which types can be
// generated can also be installed. It sends no request.
package manifest
