// Package emit turns templates into files in memory. Every rendering stage uses it.
package emit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/format"
	"io/fs"
	"strconv"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/templates"
)

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	parsed *template.Template
	err    error
}

// Parse reads a template, named by its path under templates/. An error surfaces when it is rendered.
//
// Templates can call quote (a Go string literal), yaml (a quoted YAML scalar), lower and join. scalar is yaml
// with quotes only where YAML needs them.
func Parse(name string) Template { return parse(template.New(name)) }

// ParseChart is Parse for a template of a file that Helm renders in its turn. Its own actions stand between [[ and ]].
// It can also call literal, which writes a value as YAML with an indentation, so that Helm leaves all of it as it is.
func ParseChart(name string) Template {
	return parse(template.New(name).Delims("[[", "]]").Funcs(template.FuncMap{"literal": helmLiteral}))
}

func parse(t *template.Template) Template {
	name := t.Name()
	text, err := fs.ReadFile(templates.FS, name)
	if err != nil {
		return Template{err: err}
	}
	parsed, err := t.Option("missingkey=error").Funcs(template.FuncMap{
		"quote":  strconv.Quote,
		"yaml":   yamlScalar,
		"scalar": plainScalar,
		"lower":  strings.ToLower,
		"join":   strings.Join,
	}).Parse(strings.ReplaceAll(string(text), "\r\n", "\n"))
	return Template{parsed: parsed, err: err}
}

// Text renders the template.
func (t Template) Text(data any) ([]byte, error) {
	if t.err != nil {
		return nil, t.err
	}
	var b bytes.Buffer
	err := t.parsed.Execute(&b, data)
	return b.Bytes(), err
}

// Go renders the template and formats the result as Go source.
func (t Template) Go(data any) ([]byte, error) {
	src, err := t.Text(data)
	if err != nil {
		return nil, err
	}
	formatted, err := format.Source(src)
	if err != nil {
		return nil, fmt.Errorf("%s rendered invalid Go: %w", t.parsed.Name(), err)
	}
	return formatted, nil
}

// yamlScalar relies on a JSON string being a YAML scalar too.
func yamlScalar(s string) (string, error) {
	quoted, err := json.Marshal(s)
	return string(quoted), err
}

func plainScalar(s string) (string, error) {
	plain, err := yaml.Marshal(s)
	if bytes.Count(plain, []byte("\n")) > 1 {
		return strconv.Quote(s), err
	}
	return string(bytes.TrimSpace(plain)), err
}
