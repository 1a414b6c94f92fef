package jsonform_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

func TestFormsAreThoseOfEncodingJSON(t *testing.T) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "samples_test.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := (&types.Config{Importer: numberOnly{}}).Check("samples", fset, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for field := range pkg.Scope().Lookup("Samples").Type().Underlying().(*types.Struct).Fields() {
		compiled, _ := reflect.TypeFor[Samples]().FieldByName(field.Name())
		t.Run(field.Name(), func(t *testing.T) { compare(t, field.Type(), compiled.Type) })
	}
}

// numberOnly stands for encoding/json.
type numberOnly struct{}

func (numberOnly) Import(path string) (*types.Package, error) {
	pkg := types.NewPackage(path, "json")
	number := types.NewNamed(types.NewTypeName(token.NoPos, pkg, "Number", nil), types.Typ[types.String], nil)
	pkg.Scope().Insert(number.Obj())
	pkg.MarkComplete()
	return pkg, nil
}

func TestRandomStructsStoreTheFieldsThatEncodingJSONDoes(t *testing.T) {
	type twin struct {
		static   types.Type
		compiled reflect.Type
	}
	tags := []string{"", "", "", `json:"A"`, `json:"B,omitempty"`, `json:",omitzero"`, `json:"-"`, `json:"'"`, `json:",string"`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		pool := []twin{{types.Typ[types.Int], reflect.TypeFor[int]()}}
		for range 5 {
			var vars []*types.Var
			var fields []reflect.StructField
			var chosen []string
			for _, letter := range random.Perm(4)[:1+random.IntN(3)] {
				name, of, tag := string(rune('A'+letter)), pool[random.IntN(len(pool))], tags[random.IntN(len(tags))]
				embedded := of.compiled.Kind() == reflect.Struct
				vars = append(vars, types.NewField(token.NoPos, nil, name, of.static, embedded))
				fields = append(fields, reflect.StructField{Name: name, Type: of.compiled, Tag: reflect.StructTag(tag), Anonymous: embedded})
				chosen = append(chosen, tag)
			}
			made := twin{types.NewStruct(vars, chosen), reflect.StructOf(fields)}
			pool = append(pool, made)
			compare(t, made.static, made.compiled)
		}
	}
}

func TestRangesEndWhereDecodingFails(t *testing.T) {
	for _, value := range []any{0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0)} {
		compiled := reflect.TypeOf(value)
		least, greatest := jsonform.Of(types.Universe.Lookup(compiled.Name()).Type()).Range()
		for step, end := range map[int64]*big.Int{-1: big.NewInt(least), 1: new(big.Int).SetUint64(greatest)} {
			beyond := new(big.Int).Add(end, big.NewInt(step))
			into := reflect.New(compiled).Interface()
			if json.Unmarshal([]byte(end.String()), into) != nil || json.Unmarshal([]byte(beyond.String()), into) == nil {
				t.Errorf("%s does not end at %s", compiled, end)
			}
		}
	}
}

// compare writes a zero value and a full one, by the form and with encoding/json.
func compare(t *testing.T, static types.Type, compiled reflect.Type) {
	t.Helper()
	zero, full := reflect.New(compiled), reflect.New(compiled)
	fill(full.Elem(), 6, new(0))
	for _, value := range []reflect.Value{zero, full} {
		var want strings.Builder
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		if encoder.Encode(value.Interface()) != nil {
			want.WriteString("unsupported")
		}
		if got := write(static, value.Elem()); got != strings.TrimSpace(want.String()) {
			t.Errorf("%s\n got %s\nwant %s", static, got, &want)
		}
	}
}

// fill gives every leaf a value of its own, which shows the field that a key was written from.
func fill(v reflect.Value, pointers int, count *int) {
	*count++
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), pointers, count)
		}
	case !v.CanSet():
	case kind == reflect.Pointer && pointers > 0:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), pointers-1, count)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), pointers, count)
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, pointers, count)
		fill(value, pointers, count)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(strconv.Itoa(*count))
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(*count).Convert(v.Type()))
	}
}

// write makes JSON of a value, and takes every decision from the form.
func write(t types.Type, v reflect.Value) string {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	form := jsonform.Of(t)
	if !v.CanAddr() {
		form = form.InMap()
	}
	switch {
	case form.Kind == jsonform.Unsupported:
		return "unsupported"
	case !v.IsValid() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil():
		return "null"
	}
	var parts []string
	switch form.Kind {
	case jsonform.Custom:
		return `"custom"`
	case jsonform.Text:
		return `"text"`
	case jsonform.String:
		return strconv.Quote(v.String())
	case jsonform.Number:
		return fmt.Sprintf("%01s", v.String())
	case jsonform.Bytes:
		return strconv.Quote(base64.StdEncoding.EncodeToString(v.Bytes()))
	case jsonform.List:
		for i := range v.Len() {
			parts = append(parts, write(form.Elem, v.Index(i)))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case jsonform.Map:
		key := v.MapKeys()[0]
		name := fmt.Sprint(key)
		if jsonform.KeyKind(form.Key) == jsonform.Text {
			name = "text"
		}
		return fmt.Sprintf("{%q:%s}", name, write(form.Elem, v.MapIndex(key)))
	case jsonform.Struct:
		return writeStruct(form, v)
	}
	return fmt.Sprint(v)
}

func writeStruct(form jsonform.Form, v reflect.Value) string {
	var parts []string
	for _, field := range form.Fields() {
		holder := v
		for _, via := range field.Via {
			if holder.IsValid() {
				holder = reflect.Indirect(holder.FieldByName(via.Name()))
			}
		}
		if !holder.IsValid() {
			continue
		}
		value := holder.FieldByName(field.Name())
		if field.OmitsZero() && value.IsZero() {
			continue
		}
		text := write(field.Type(), value)
		if field.Quoted && text != "null" {
			text = strconv.Quote(text)
		}
		parts = append(parts, fmt.Sprintf("%q:%s", field.Key, text))
	}
	return "{" + strings.Join(parts, ",") + "}"
}
