package crdtypes

import (
	"cmp"
	"go/token"
	"slices"
	"strings"
	"unicode"
)

// initialisms are those of Go's linters, and some that Kubernetes APIs write alike. A change here renames users' fields.
var initialisms = strings.Fields(`
	ACL AMQP API ASCII AWS CA CIDR CPU CRD CSI CSS DB DNS EOF FQDN GCP GID GPU GRPC GUID HTML HTTP HTTPS ID IP JSON JWT
	NFS OIDC OS PVC QPS RAM RBAC RPC RTP SIP SLA SMTP SQL SSH SSL TCP TLS TTL UDP UI UID URI URL UTF8 UUID VM
	XML XMPP XSRF XSS YAML`)

// symbols spell out a name that has no letter or digit, such as the operator "!=".
var symbols = map[rune]string{
	'!': "Not", '=': "Equal", '<': "Less", '>': "Greater", '~': "Tilde", '*': "Star", '+': "Plus", '-': "Minus",
	'/': "Slash", '.': "Dot", '_': "Underscore", '%': "Percent", '&': "And", '|': "Or", '^': "Caret", '@': "At",
	'#': "Hash", '$': "Dollar", '?': "Question", ':': "Colon", ';': "Semicolon", ',': "Comma", ' ': "Space",
}

func isWordRune(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// camel turns any text into Go's mixed caps. The result has only letters and digits, and is never empty.
func camel(text string) string {
	if text == "" {
		return "Empty"
	}
	// ROUND_ROBIN is two words, while RSA or XX alone is taken for an abbreviation.
	if strings.Contains(text, "_") && text == strings.ToUpper(text) {
		text = strings.ToLower(text)
	}
	var b strings.Builder
	for _, word := range words(text) {
		b.WriteString(capitalize(word))
	}
	if b.Len() == 0 {
		for _, c := range text {
			b.WriteString(cmp.Or(symbols[c], "Symbol"))
		}
	}
	return b.String()
}

// words splits at punctuation, and before a capital that starts a word.
func words(text string) []string {
	var out []string
	for _, run := range strings.FieldsFunc(text, func(c rune) bool { return !isWordRune(c) }) {
		start, previous := 0, 'A'
		for i, c := range run {
			if unicode.IsUpper(c) && !unicode.IsUpper(previous) {
				out, start = append(out, run[start:i]), i
			}
			previous = c
		}
		out = append(out, run[start:])
	}
	return out
}

func capitalize(word string) string {
	upper := strings.ToUpper(word)
	if slices.Contains(initialisms, upper) || slices.Contains(initialisms, strings.TrimRight(upper, "0123456789")) {
		return upper
	}
	if stem, plural := strings.CutSuffix(word, "s"); plural && slices.Contains(initialisms, strings.ToUpper(stem)) {
		return strings.ToUpper(stem) + "s"
	}
	if upper == "IPV4" || upper == "IPV6" {
		return "IPv" + upper[3:]
	}
	runes := []rune(word)
	runes[0] = unicode.ToUpper(runes[0])
	return string(runes)
}

// exported is camel for a name that stands alone, and so has to start with a capital.
func exported(text string) string {
	name := camel(text)
	if !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// byPlainness orders the rivals for one name: the least punctuation first, and then by bytes.
func byPlainness(a, b string) int {
	punctuation := func(s string) (n int) {
		for _, c := range s {
			if !isWordRune(c) {
				n++
			}
		}
		return n
	}
	return cmp.Or(punctuation(a)-punctuation(b), strings.Compare(a, b))
}
