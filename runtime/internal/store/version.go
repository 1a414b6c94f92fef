package store

import "k8s.io/apimachinery/pkg/util/resourceversion"

// After reports whether version a is later than b. Everything is later than
// the empty version, and versions that have no order are later if they differ.
func After(a, b string) bool {
	if a == "" || b == "" {
		return a != ""
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return order > 0 || err != nil && a != b
}

// reached reports whether a is b or later. Where versions have no order it
// says yes, so that the watch has the last word.
func reached(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return a != "" && (order >= 0 || err != nil)
}

// Older reports whether version a is known to be earlier than b.
func Older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return order < 0 && err == nil
}
