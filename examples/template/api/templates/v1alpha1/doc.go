// Package v1alpha1 is the API of Templates.
//
// +groupName=templates.example.com
package v1alpha1
