package crdread

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

const byteOrderMark = "\uFEFF"

// text returns a source as UTF-8 with Unix line ends and no byte order marks.
func (r *reader) text(data []byte) ([]byte, bool) {
	if len(data) > maxBytes {
		r.errorf(r.offsetPos(nil, 0), "the input is larger than the limit of %d MiB", maxBytes>>20).
			Fix("split it into several files")
		return nil, false
	}
	// Windows PowerShell redirects output as UTF-16.
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		data = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		data = fromUTF16(data, binary.BigEndian)
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	// Joining files leaves their marks at the start of a line.
	for _, swap := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n" + byteOrderMark, "\n"}} {
		if bytes.Contains(data, []byte(swap[0])) {
			data = bytes.ReplaceAll(data, []byte(swap[0]), []byte(swap[1]))
		}
	}
	for i := 0; i < len(data); {
		c, size := utf8.DecodeRune(data[i:])
		switch {
		case c == utf8.RuneError && size == 1:
			r.errorf(r.offsetPos(data, i), "byte %#x is not UTF-8", data[i]).Fix("save the file as UTF-8")
			return nil, false
		case c < ' ' && c != '\n' && c != '\t':
			r.errorf(r.offsetPos(data, i), "control character %U is not allowed", c).
				Fix("remove it, and save the file as UTF-8")
			return nil, false
		}
		i += size
	}
	return data, true
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

func (r *reader) offsetPos(text []byte, offset int) diag.Position {
	before := text[:min(offset, len(text))]
	return diag.Position{
		Filename: r.file,
		Line:     1 + bytes.Count(before, []byte("\n")),
		Column:   1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
	}
}
