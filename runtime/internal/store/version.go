package store

import (
	"cmp"
	"strings"
)

// After reports whether version a is later than b. Everything is later than
// the empty version, and versions that have no order are later if they differ.
func After(a, b string) bool {
	if a == "" || b == "" {
		return a != ""
	}
	order, ok := compareVersions(a, b)
	return order > 0 || !ok && a != b
}

// reached reports whether a is b or later. Where versions have no order it
// says yes, so that the watch has the last word.
func reached(a, b string) bool {
	order, ok := compareVersions(a, b)
	return a != "" && (order >= 0 || !ok)
}

// Older reports whether version a is known to be earlier than b.
func Older(a, b string) bool {
	order, ok := compareVersions(a, b)
	return order < 0 && ok
}

// compareVersions orders two versions as numbers of any length. It returns false if either is not one that a server writes.
func compareVersions(a, b string) (order int, ok bool) {
	if !isNumber(a) || !isNumber(b) {
		return 0, false
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)), true
}

// isNumber reports whether a version is a positive decimal number with no leading zero.
func isNumber(version string) bool {
	isOther := func(r rune) bool { return r < '0' || r > '9' }
	return version != "" && version[0] != '0' && !strings.ContainsFunc(version, isOther)
}
