package sample

import (
	"encoding/json"
	"go/types"
	"slices"
	"strconv"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// parseable returns values that a library's type reads, where its schema only asks for a string.
func parseable(t types.Type) []any {
	if t == nil {
		return nil
	}
	switch types.TypeString(jsonform.Of(t).Type, nil) {
	case model.MetaV1 + ".Duration":
		return []any{"1m", "1h", "1s"}
	case "net/netip.Addr", "net.IP":
		return []any{"192.0.2.1", "2001:db8::1"}
	case "net/netip.Prefix":
		return []any{"192.0.2.0/24", "2001:db8::/32"}
	case "net/netip.AddrPort":
		return []any{"192.0.2.1:80", "[2001:db8::1]:80"}
	}
	return nil
}

// overflows reports whether a value is an integer that the type cannot hold.
func overflows(t types.Type, value any) bool {
	n, isInteger := value.(int64)
	if !isInteger || t == nil || jsonform.Of(t).Kind != jsonform.Integer {
		return false
	}
	least, greatest := jsonform.Of(t).Range()
	return n < least || n > 0 && uint64(n) > greatest
}

// quoted picks values for a field with the option "string", which reads only the JSON of its type.
func (b *builder) quoted(s *props, field jsonform.Field, valid []any) []any {
	plain, read := "1", any(new(int64))
	switch jsonform.Of(field.Type()).Kind {
	case jsonform.Bool:
		plain, read = "true", new(bool)
	case jsonform.String:
		plain, read = strconv.Quote(word), new(string)
	case jsonform.Float, jsonform.Number:
		read = new(float64)
	}
	check := b.checker(s)
	kept := slices.DeleteFunc(append([]any{plain}, valid...), func(value any) bool {
		text, _ := value.(string)
		return json.Unmarshal([]byte(text), read) != nil || check(value) > 0
	})
	if len(kept) == 0 {
		b.doubtful = true
		return valid
	}
	return kept
}

func fieldOf(t types.Type, key string) *jsonform.Field {
	if t == nil {
		return nil
	}
	if field, ok := jsonform.Of(t).Field(key); ok {
		return &field
	}
	return nil
}

// fieldType returns the type of a struct's field or of a map's values. Like its argument, the result may be nil.
func fieldType(t types.Type, key string) types.Type {
	if f := fieldOf(t, key); f != nil {
		return f.Type()
	}
	return elementType(t)
}

func elementType(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	return jsonform.Of(t).Elem
}

// alwaysEncoded reports whether a field's zero value is sent as something other than null, which the server drops.
func alwaysEncoded(t types.Type, key string) bool {
	f := fieldOf(t, key)
	if f == nil || f.OmitsZero() {
		return false
	}
	switch f.Type().Underlying().(type) {
	case *types.Struct, *types.Array:
		return !load.Is(f.Type(), model.MetaV1, "Time") && !load.Is(f.Type(), "k8s.io/apimachinery/pkg/runtime", "RawExtension")
	case *types.Basic:
		return true
	}
	return false
}
