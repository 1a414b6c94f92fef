package emit

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/json"
	k8syaml "sigs.k8s.io/yaml"
)

// misread matches the strings that a YAML 1.1 reader may take for something else, of which the library quotes only some.
var misread = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`<<`,
	`=`,
	`[-+]?0b[01_]+`,
	`[-+]?0x[0-9a-fA-F_]+`,
	`[-+]?(?:0[0-7_]*|[1-9][0-9_]*)`,
	`[-+]?(?:[0-9][0-9_]*\.|\.[0-9])[0-9_]*(?:[eE][-+][0-9]+)?`,
	`\d{4}-\d\d-\d\d`,
	`\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?`,
	`\t(?s:.*)`, // a block of text may not start with a tab
}, "|") + `)$`)

// YAML writes a JSON document in the layout of sigs.k8s.io/yaml, so that every key and value reads back as it is.
func YAML(document []byte) ([]byte, error) { return marshalYAML(document, false) }

// Documents writes each object as a YAML document, below a line of three dashes.
func Documents[T any](objects []T) ([]byte, error) {
	var out []byte
	for _, object := range objects {
		content, err := k8syaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		out = append(out, "---\n"...)
		out = append(out, content...)
	}
	return out, nil
}

// helmDrops is what Helm removes from all that it has rendered.
const helmDrops = "<no value>"

// helmLiteral returns a value as indented YAML that Helm renders to the same value.
func helmLiteral(indent int, value any) (string, error) {
	document, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	text, err := marshalYAML(document, true)
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(string(text), "{{", `{{ "{{" }}`)) {
		if line != "\n" {
			lines.WriteString(strings.Repeat(" ", indent))
		}
		lines.WriteString(line)
	}
	return strings.TrimSuffix(lines.String(), "\n"), nil
}

func marshalYAML(document []byte, forHelm bool) ([]byte, error) {
	var value any
	if err := json.Unmarshal(document, &value); err != nil {
		return nil, err
	}
	// The library cannot be told to quote a string, so a word stands in for each.
	q := quoter{word: "quoted", forHelm: forHelm}
	for bytes.Contains(document, []byte(q.word)) {
		q.word += "x"
	}
	text, err := yaml.Marshal(q.mask(value))
	if err != nil || len(q.pairs) == 0 {
		return text, err
	}
	return []byte(strings.NewReplacer(q.pairs...).Replace(string(text))), nil
}

type quoter struct {
	word    string
	forHelm bool
	// pairs holds each stand-in, and then the quoted string.
	pairs []string
}

func (q *quoter) mask(value any) any {
	switch value := value.(type) {
	case string:
		return q.maskString(value)
	case []any:
		for i, item := range value {
			value[i] = q.mask(item)
		}
	case map[string]any:
		masked := make(map[string]any, len(value))
		for key, item := range value {
			masked[q.maskString(key)] = q.mask(item)
		}
		return masked
	}
	return value
}

func (q *quoter) maskString(s string) string {
	// Helm also trims each document, and with it the last line break of a block of text at its end.
	isAtRisk := q.forHelm && (strings.Contains(s, helmDrops) || strings.HasSuffix(s, "\n"))
	if !isAtRisk && !misread.MatchString(s) {
		return s
	}
	quoted := strconv.Quote(s)
	if q.forHelm {
		quoted = strings.ReplaceAll(quoted, helmDrops, `\x3c`+helmDrops[1:])
	}
	standIn := fmt.Sprintf("%s%xz", q.word, s) // keys are sorted, so it must not depend on the order of a map
	q.pairs = append(q.pairs, standIn, quoted)
	return standIn
}
