package scaffold

import (
	"bytes"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/configcheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// AddInput returns the text of ctrlgen.yaml with one more input, and all else as it was. It returns nil if the list of
// inputs is written in a way that it cannot add to.
func AddInput(text []byte, input string) []byte {
	inputs := func(text []byte) []config.Text {
		return configcheck.Parse(config.FileName, text, new(diag.List)).Inputs
	}
	before, lines := inputs(text), slices.Collect(bytes.Lines(text))
	if len(before) == 0 {
		return nil
	}
	// It goes in front, because the parser tells where an item starts but not where it ends.
	first := before[0].Pos
	line := lines[first.Line-1]
	lead := line[:min(first.Column-1, len(line))]
	if string(bytes.TrimSpace(lead)) == "-" {
		end := "\n"
		if bytes.HasSuffix(line, []byte("\r\n")) {
			end = "\r\n"
		}
		lines[first.Line-1] = slices.Concat(lead, []byte(input+end), line)
	} else {
		lines[first.Line-1] = slices.Concat(lead, []byte(input+", "), line[len(lead):])
	}
	edited := bytes.Join(lines, nil)
	if after := inputs(edited); len(after) != len(before)+1 || after[0].Value != input {
		return nil
	}
	return edited
}
