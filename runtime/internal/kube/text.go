package kube

import (
	"strings"
	"unicode"
)

// MaxReason is the server's limit on the reason of an event, in bytes.
const MaxReason = 128

// ValidReason makes a reason that the server accepts in a condition or an event:
// "no quota" becomes "NoQuota". A refused reason would lose the whole status.
func ValidReason(reason, fallback string) string {
	words := strings.FieldsFunc(reason, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
	if len(words) > 1 {
		for i, word := range words {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	reason = strings.Join(words, "")
	if reason == "" || !unicode.IsLetter(rune(reason[0])) {
		reason = fallback + reason
	}
	return reason[:min(len(reason), MaxReason)]
}

// Truncate returns valid UTF-8 of at most limit bytes.
func Truncate(text string, limit int) string {
	const ellipsis = "..."
	text = strings.ToValidUTF8(text, "?")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
