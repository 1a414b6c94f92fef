// Package v1 is version v1 of the API group db.example.com.
//
// +groupName=db.example.com
package v1
