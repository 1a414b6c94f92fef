package explore

import "testing"

func TestAnEditedQuantityIsAnotherQuantity(t *testing.T) {
	for value, want := range map[string]string{
		"10": "11", "0.5": "1500m", "500m": "1500m", "1Ki": "1025", "red": "redx", "": "x", "12e345678901": "12e345678901x",
	} {
		if got := alterText(value, false); got != want {
			t.Errorf("%q became %q, want %q", value, got, want)
		}
	}
}
