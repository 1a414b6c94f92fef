package scaffold

import "testing"

func TestAddInputKeepsTheRestOfTheFile(t *testing.T) {
	for text, want := range map[string]string{
		"# why\ninputs:\n  - crds # theirs\noutput: gen\n": "# why\ninputs:\n  - ./api/a/v1\n  - crds # theirs\noutput: gen\n",
		"inputs:\r\n- 'crds'\r\n":                          "inputs:\r\n- ./api/a/v1\r\n- 'crds'\r\n",
		"inputs: [crds, \"more\"]":                         "inputs: [./api/a/v1, crds, \"more\"]",
		"inputs: [\n  crds,\n]\n":                          "inputs: [\n  ./api/a/v1, crds,\n]\n",
		"inputs:\n  -\n    crds\n":                         "",
		"output: gen\n":                                    "",
	} {
		if got := string(AddInput([]byte(text), "./api/a/v1")); got != want {
			t.Errorf("AddInput(%q) = %q, want %q", text, got, want)
		}
	}
}
