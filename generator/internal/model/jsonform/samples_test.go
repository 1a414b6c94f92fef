package jsonform_test

import "encoding/json"

// The test type-checks this file, and also has it compiled in.

type (
	Inner struct {
		A string `json:"a"`
		B int32
		C bool `json:"C"`
	}
	Other struct {
		A string `json:"a"`
		C string
		D uint8 `json:"d,omitempty"`
	}
	hidden struct{ H string }
	word   string
	Word   string
	Left   struct{ hidden }
	Right  struct{ hidden }
	Loop   struct {
		*Loop
		L string
	}
	Box[T any] struct{ Value T }
	Pointer    *int16
	Alias      = hidden
	Octet      uint8
	Digits     json.Number

	ByValue     struct{ V string }
	ByPointer   struct{ P string }
	TextValue   int
	TextPointer uint8
	TextString  string
	Both        struct{ X string }
	Unfit       struct{ U string }
	Promoted    struct{ ByPointer }
	Indirect    struct{ *ByPointer }
)

func (ByValue) MarshalJSON() ([]byte, error)      { return []byte(`"custom"`), nil }
func (*ByPointer) MarshalJSON() ([]byte, error)   { return []byte(`"custom"`), nil }
func (TextValue) MarshalText() ([]byte, error)    { return []byte("text"), nil }
func (*TextPointer) MarshalText() ([]byte, error) { return []byte("text"), nil }
func (TextString) MarshalText() ([]byte, error)   { return []byte("text"), nil }
func (*Both) MarshalJSON() ([]byte, error)        { return []byte(`"custom"`), nil }
func (Both) MarshalText() ([]byte, error)         { return []byte("text"), nil }
func (Unfit) MarshalText() string                 { return "text" }

type Samples struct {
	Shadowing struct {
		Inner
		A int8 `json:"a"`
	}
	Embedding struct {
		hidden
		word
		Word
		*Inner
		Other `json:"other"`
		Box[uint16]
	}
	Diamond struct {
		Left
		Right
	}
	ShallowerThanDiamond struct {
		Left
		Right
		Alias
	}
	Loop Loop
	//nolint:staticcheck // The tags are odd on purpose.
	Tags struct {
		Dash    string `json:"-,"`
		Skipped string `json:"-"`
		Bad     string `json:"a'b"`
		Signs   string `json:"<<"`
		Inner   `json:"a'c"`
	}
	Omitting struct {
		Bool   bool            `json:",omitempty"`
		Struct Inner           `json:",omitempty"`
		Zero   Inner           `json:",omitzero"`
		Array  [1]int          `json:",omitempty"`
		None   [0]int          `json:",omitempty"`
		Slice  []int           `json:",omitzero"`
		Map    map[string]bool `json:",omitempty"`
		Ptr    *Inner          `json:",omitempty"`
	}
	//nolint:staticcheck // The option stands where it has no effect, too.
	Quoting struct {
		Int     int64       `json:",string"`
		Float   float32     `json:",string"`
		Bool    *bool       `json:",string"`
		String  Word        `json:",string"`
		Number  json.Number `json:",string"`
		Twice   **int       `json:",string"`
		Named   Pointer     `json:",string"`
		Slice   []int       `json:",string"`
		Text    TextValue   `json:",string"`
		Pointer TextPointer `json:",string"`
	}
	Bytes struct {
		Plain  []byte
		Named  []Octet
		Text   []TextPointer
		Array  [2]byte
		Number json.Number
		Digits Digits
	}
	Methods struct {
		ByValue   ByValue
		ByPointer ByPointer
		Both      Both
		Unfit     Unfit
		Promoted  Promoted
		Ambiguous struct {
			ByValue
			ByPointer
		}
	}
	InMaps struct {
		ByValue   map[string]ByValue
		ByPointer map[string]ByPointer
		Pointer   map[string]*ByPointer
		Slice     map[string][]ByPointer
		Both      map[string]Both
		Promoted  map[string]Promoted
		Indirect  map[string]Indirect
	}
	Keys struct {
		Int     map[int8]bool
		Text    map[TextValue]bool
		Pointer map[TextPointer]bool
		String  map[TextString]bool
	}
	FloatKey map[float64]bool
	Complex  complex64
	Channel  chan int
}
