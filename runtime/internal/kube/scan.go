package kube

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"iter"
	"slices"
)

// The scanners below find the parts of a document without decoding or copying
// them. They do not validate: on malformed input they stop early, and the real
// decoder reports the fault.

// span is a part of a JSON object or array.
type span struct {
	name  []byte // empty in an array
	value []byte
	// from and to enclose the name and the value.
	from, to int
}

// jsonParts yields the members of an object, or the elements of an array.
func jsonParts(data []byte) iter.Seq[span] {
	return func(yield func(span) bool) {
		i := skipSpace(data, 0)
		if i == len(data) || data[i] != '{' && data[i] != '[' {
			return
		}
		object := data[i] == '{'
		for {
			i = skipSpace(data, i+1)
			part := span{from: i}
			if object {
				end := skipValue(data, i)
				if end < i+2 {
					return
				}
				part.name = data[i+1 : end-1]
				i = skipSpace(data, skipSpace(data, end)+1)
			}
			part.to = skipValue(data, i)
			if part.to <= i {
				return
			}
			part.value = data[i:part.to]
			i = skipSpace(data, part.to)
			if !yield(part) || i == len(data) || data[i] != ',' {
				return
			}
		}
	}
}

func jsonMember(data []byte, name string) span {
	for part := range jsonParts(data) {
		if string(part.name) == name {
			return part
		}
	}
	return span{}
}

// CutJSON returns the object or the list at a path of names, and data with null in its place. It is nil if there is none.
func CutJSON(data []byte, path ...string) (value, rest []byte) {
	value, start := data, 0
	for _, name := range path {
		member := jsonMember(value, name)
		value, start = member.value, start+member.to-len(member.value)
	}
	if len(value) == 0 || value[0] != '{' && value[0] != '[' {
		return nil, data
	}
	return value, slices.Concat(data[:start], []byte("null"), data[start+len(value):])
}

func jsonString(value []byte) string {
	if len(value) >= 2 && value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var text string
	_ = json.Unmarshal(value, &text) // what is not a string reads as empty
	return text
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' {
		i++
	}
	return min(i, len(data))
}

// skipValue returns the end of the value that starts at i, or -1.
func skipValue(data []byte, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
			if depth == 0 && i < len(data) {
				return i + 1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			if depth--; depth == 0 {
				return i + 1
			}
		case ',', ' ', '\n', '\r', '\t':
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// protoFields yields the length-delimited fields of a protobuf message.
func protoFields(data []byte) iter.Seq2[int, []byte] {
	const varint, delimited = 0, 2
	return func(yield func(int, []byte) bool) {
		for rest := data; len(rest) > 0; {
			tag, n := binary.Uvarint(rest)
			if n <= 0 || tag&7 != varint && tag&7 != delimited {
				return
			}
			size, m := binary.Uvarint(rest[n:])
			if m <= 0 {
				return
			}
			rest = rest[n+m:]
			if tag&7 == varint {
				continue
			}
			if size > uint64(len(rest)) || !yield(int(tag>>3), rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

func protoField(data []byte, number int) []byte {
	for n, value := range protoFields(data) {
		if n == number {
			return value
		}
	}
	return nil
}
