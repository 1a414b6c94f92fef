package kube

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const podJSON = `{"status": {"phase":"a\"}]\\"}, "metadata":{"managedFields":[{"manager":"m","operation":"Apply","fieldsV1":{"f:a":{}}}],
	"name":"n\u00e9","namespace":"ns","uid":"u","resourceVersion":"7"},"spec":{"priority":-1}}`

var podResource = Resource{Kind: "Pod", Type: reflect.TypeFor[*corev1.Pod]()}

func TestDecode(t *testing.T) {
	want := Identity{Key: Key{Namespace: "ns", Name: "né"}, UID: "u", Version: "7"}
	for text, decodes := range map[string]bool{podJSON: true, strings.Replace(podJSON, "-1", `"high"`, 1): false} {
		raw := unwrap([]byte(text))
		obj := raw.Decode(podResource)
		if raw.Identity() != want || IdentityOf(obj.Value) != want || (obj.Err == nil) != decodes {
			t.Errorf("got %v, %v and %v", raw.Identity(), IdentityOf(obj.Value), obj.Err)
		}
		if string(obj.Status) != `{"phase":"a\"}]\\"}` || string(obj.AppliedFields("m")) != `{"f:a":{}}` || obj.Value.GetManagedFields() != nil {
			t.Errorf("got status %s and fields %s", obj.Status, obj.AppliedFields("m"))
		}
	}
}

func TestAPageThatIsCutShortIsAnError(t *testing.T) {
	page := `{"metadata":{"resourceVersion":"9"},"items":[` + podJSON + `,` + podJSON + `]}`
	for size := range len(page) + 1 {
		items := 0
		_, err := readPage(unwrap([]byte(page[:size])), func(Raw) { items++ })
		if whole := size == len(page); (err == nil) != whole || whole && items != 2 {
			t.Fatalf("%d of %d bytes gave %d items and %v", size, len(page), items, err)
		}
	}
}

func TestStream(t *testing.T) {
	event := `{"type":"ADDED","object":` + strings.Replace(podJSON, "-1", `-1,"hostname":"`+strings.Repeat("h", 100)+`"`, 1) + "}\n"
	read := func(text string) (events int, err error) {
		stream := &Stream{reader: bufio.NewReaderSize(strings.NewReader(text), 16)}
		for ; ; events++ {
			kind, raw, err := stream.Next()
			if err != nil {
				return events, err
			}
			if obj := raw.Decode(podResource); kind != "ADDED" || obj.Err != nil {
				t.Fatalf("%s: %v", kind, obj.Err)
			}
		}
	}
	for size := range len(event) - 1 {
		if events, err := read(event + event[:size]); events != 1 || !errors.Is(err, io.EOF) {
			t.Fatalf("cut after %d bytes: %d events and %v", size, events, err)
		}
	}
	if _, err := read(`{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired"}}`); !apierrors.IsResourceExpired(err) {
		t.Error(err)
	}
}

// FuzzScan checks that the scanners survive anything, and agree with
// encoding/json on what it accepts.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{podJSON, `{}`, `{ "a" : [ 1 , {"b":null} ] , "c" : true }`, `{"a`, `{"a":`, `{"":"\`, "k8s\x00\x12\xff\xff\xff", "k8s\x00\x12\x04\x0a\x02\x0a\x05"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		unwrap(data).Identity()
		unwrap(data).Decode(podResource)
		var want map[string]json.RawMessage
		if json.Unmarshal(data, &want) != nil || want == nil {
			return
		}
		got := map[string]json.RawMessage{}
		for part := range jsonParts(data) {
			var name string
			if err := json.Unmarshal([]byte(`"`+string(part.name)+`"`), &name); err != nil {
				t.Fatal(err)
			}
			got[name] = part.value
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
