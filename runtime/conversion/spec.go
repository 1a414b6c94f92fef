package conversion

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// Spec says how the versions of one kind differ.
type Spec struct {
	Group, Kind, Resource string
	// Hub is the version that the others convert through.
	Hub string
	// StatusSubresource keeps what is left of a status in the status, where no write of the spec can reach it. Each
	// version's schema then needs the string .status.conversionLeftovers, unless their statuses are alike.
	StatusSubresource bool
	Spokes            []Spoke
}

// Spoke is a version other than the hub. It says how it differs from that: by Fields, or by Methods.
type Spoke struct {
	Name    string
	Fields  []Field
	Methods Methods
}

// Field is one difference. A field that none names has the same place below its parent in both versions.
type Field struct {
	// Spoke and Hub are its places. One is zero if only the other version has the field.
	Spoke, Hub Place
	// Funcs convert a value that has another shape in the hub.
	Funcs Funcs
	// Items are the differences within each item of a list, or each value of a map. Their paths start with "[]".
	Items []Field
}

// Place is where a version has a field.
type Place struct {
	// Path holds the keys that lead there from the object, or from the item that it lies in.
	Path []string
	// Schema is the field's, as JSON. A value that was kept comes back only if this takes it. A field with Funcs needs it on
	// both sides, and so does one that only one version has. A list with Items needs it if its items have defaults.
	Schema string
	// Keys are those of a list with Items, if it has any.
	Keys []string
}

// Funcs is a pair of functions for one field.
type Funcs struct{ toHub, fromHub reshape }

// reshape reports false for a value that the function's type cannot hold, and for one of which it makes a nil list or map.
type reshape func(value any) (any, bool)

// FuncsOf returns the pair. They get every value that their field's schema takes, so they cannot fail. They may lose
// detail: a value that does not come back by itself is kept.
func FuncsOf[Spoke, Hub any](toHub func(Spoke) Hub, fromHub func(Hub) Spoke) Funcs {
	return Funcs{toHub: reshapeOf(toHub), fromHub: reshapeOf(fromHub)}
}

func reshapeOf[From, To any](convert func(From) To) reshape {
	return func(value any) (result any, ok bool) {
		var typed From
		ok = recode(value, &typed) == nil && recode(convert(typed), &result) == nil
		return result, ok && result != nil
	}
}

func recode(value, into any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// Methods convert whole objects by hand. Nothing is kept for them.
type Methods struct {
	toHub, fromHub hop
	// spokeType and hubType return an object as its Go type writes it.
	spokeType, hubType hop
}

// A hop converts an object to a neighbouring version, but for its apiVersion. It may change its argument.
type hop func(jsontree.Object) (jsontree.Object, error)

// MethodsOf returns the pair, such as ConvertTo and ConvertFrom in the manner of controller-runtime. Each fills an empty
// object from the other, its metadata too.
func MethodsOf[Spoke, Hub any](toHub, fromHub func(*Spoke, *Hub) error) Methods {
	return Methods{
		toHub:     hopOf(toHub),
		fromHub:   hopOf(func(hub *Hub, spoke *Spoke) error { return fromHub(spoke, hub) }),
		spokeType: hopOf(assign[Spoke]),
		hubType:   hopOf(assign[Hub]),
	}
}

func assign[T any](from, to *T) error {
	*to = *from
	return nil
}

func hopOf[From, To any](convert func(*From, *To) error) hop {
	return func(obj jsontree.Object) (jsontree.Object, error) {
		from, to := new(From), new(To)
		if err := recode(obj, from); err != nil {
			return nil, err
		}
		convertErr := convert(from, to)
		result, err := jsontree.Of(to)
		return result, errors.Join(convertErr, err)
	}
}
