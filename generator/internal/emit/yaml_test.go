package emit_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
)

func TestYAMLReadsBackAsItIs(t *testing.T) {
	parts := []string{
		"<<", "=", "y", "no", "~", "null", "0", "1", "x", "e", "_", ".", "-", ":", "#", "'", `"`, `\`, "quoted", "2001-01-01",
		" ", "\t", "\n", "\r", "\x00", "\x7f", "\u0085", "\u2028", "\ufeff", "\ufffe", "😀",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		var s string
		for range 1 + random.IntN(4) {
			s += parts[random.IntN(len(parts))]
		}
		want := map[string]any{s: []any{s, map[string]any{"key": s}}}
		document, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		text, err := emit.YAML(document)
		if err != nil {
			t.Fatalf("%q: %v", s, err)
		}
		var got map[string]any
		if err := yaml.Unmarshal(text, &got); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q is written as\n%s\nand read as %q, %v", s, text, got, err)
		}
	}
}

func TestYAMLQuotesWhatOtherReadersMistake(t *testing.T) {
	got, err := emit.YAML([]byte(`{"<<":["=","0xFFFFFFFFFFFFFFFFF","2001-12-14 21:59:43 -5","1.2.3",9007199254740993]}`))
	const want = "\"<<\":\n- \"=\"\n- \"0xFFFFFFFFFFFFFFFFF\"\n- \"2001-12-14 21:59:43 -5\"\n- 1.2.3\n- 9007199254740993\n"
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
