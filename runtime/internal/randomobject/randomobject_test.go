package randomobject_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/randomobject"
)

func TestANumberWithNoMinimumMayBeNegative(t *testing.T) {
	d := randomobject.Drawer{Rand: rand.New(rand.NewPCG(1, 1))}
	for range 100 {
		if d.Value(&structural.Structural{Generic: structural.Generic{Type: "integer"}}).(int64) < 0 {
			return
		}
	}
	t.Error("none of 100 is negative, so a round trip cannot find a function that fails on one")
}

func TestANumberMayBeAFraction(t *testing.T) {
	for name, rules := range map[string]*structural.ValueValidation{
		"with no bounds":       nil,
		"between two integers": {Minimum: ptr.To(0.1), Maximum: ptr.To(0.9)},
		"with a step":          {MultipleOf: ptr.To(0.5)},
	} {
		d := randomobject.Drawer{Rand: rand.New(rand.NewPCG(1, 1))}
		fractions := 0
		for range 100 {
			if _, is := d.Value(&structural.Structural{Generic: structural.Generic{Type: "number"}, ValueValidation: rules}).(float64); is {
				fractions++
			}
		}
		if fractions == 0 {
			t.Errorf("%s, none of 100 is a fraction, so a round trip cannot find a function that rounds", name)
		}
	}
}

func TestEveryFormatIsDrawn(t *testing.T) {
	all := []structural.ValueValidation{{Format: "email", Pattern: `^[a-z]+@shop\.example$`}}
	for format := range strings.FieldsSeq(`bsonobjectid byte cidr creditcard date date-time datetime duration email hexcolor hostname
		ipv4 ipv6 isbn isbn10 isbn13 mac password rgbcolor ssn uri uuid uuid3 uuid4 uuid5`) {
		all = append(all, structural.ValueValidation{Format: format})
	}
	d := randomobject.Drawer{Rand: rand.New(rand.NewPCG(1, 1))}
	for _, rules := range all {
		if d.Value(&structural.Structural{Generic: structural.Generic{Type: "string"}, ValueValidation: &rules}) == nil {
			t.Errorf("there is no string of the format %s with the pattern %q", rules.Format, rules.Pattern)
		}
	}
}
