// Package fieldpath is the grammar of the paths that markers, ctrlgen.yaml and the runtime take, such as .spec.volumes[].name or
// .metadata.annotations['example.com/secret'].
package fieldpath

import (
	"errors"
	"strconv"
	"strings"
)

// Step leads to a field or a map's value by its key, or else to all items of a list or all values of a map.
type Step struct {
	Key string
	All bool
	// Text is the step as it was written.
	Text string
}

// Parse splits a path into its steps. A key in brackets stands between single quotes, or is a Go string.
func Parse(text string) ([]Step, error) {
	var steps []Step
	for text != "" {
		step, rest, err := cutStep(text)
		if err != nil {
			return nil, err
		}
		step.Text = text[:len(text)-len(rest)]
		steps = append(steps, step)
		text = rest
	}
	return steps, nil
}

func cutStep(text string) (step Step, rest string, err error) {
	if rest, ok := strings.CutPrefix(text, "."); ok {
		end := strings.IndexAny(rest+".", ".[")
		if end == 0 {
			return Step{}, "", errors.New("a dot has no key after it")
		}
		return Step{Key: rest[:end]}, rest[end:], nil
	}
	for _, all := range []string{"[]", "[*]"} {
		if rest, ok := strings.CutPrefix(text, all); ok {
			return Step{All: true}, rest, nil
		}
	}
	if inner, ok := strings.CutPrefix(text, "['"); ok {
		if key, rest, closed := strings.Cut(inner, "']"); closed {
			return Step{Key: key}, rest, nil
		}
	}
	if inner, ok := strings.CutPrefix(text, "["); ok {
		quoted, err := strconv.QuotedPrefix(inner)
		if rest, closed := strings.CutPrefix(inner[len(quoted):], "]"); err == nil && closed {
			key, err := strconv.Unquote(quoted)
			return Step{Key: key}, rest, err
		}
	}
	return Step{}, "", errors.New("brackets must be empty or hold a key in quotes")
}

// Format writes steps in the one spelling that ctrlgen prints, and that Parse reads back.
func Format(steps ...Step) string {
	var path strings.Builder
	for _, step := range steps {
		switch {
		case step.All:
			path.WriteString("[]")
		case isPlain(step.Key):
			path.WriteString("." + step.Key)
		default:
			path.WriteString("[" + strconv.Quote(step.Key) + "]")
		}
	}
	return path.String()
}

func isPlain(key string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return key != "" && strings.Trim(key, plain) == ""
}
