// Package v1alpha1 is the API of Extensions, Sites and Installations.
//
// +groupName=registration.example.com
package v1alpha1
