package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// A block is a fenced piece of code in the manual.
type block struct{ language, code string }

// blocksOf reads a page, which is named from the repository's root.
func blocksOf(t *testing.T, page string) []block {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", page))
	if err != nil {
		t.Fatal(err)
	}
	var blocks []block
	for _, match := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block{match[1], match[2]})
	}
	return blocks
}
