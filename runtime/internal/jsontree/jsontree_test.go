package jsontree

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// tree parses JSON that is written with single quotes.
func tree(t *testing.T, text string) Object {
	t.Helper()
	parsed, err := Parse([]byte(strings.ReplaceAll(text, "'", `"`)))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return parsed
}

func TestMerges(t *testing.T) {
	for _, test := range []struct {
		name                     string
		merge                    func(base, mine, theirs Object) Object
		base, mine, theirs, want string
	}{
		{"unknown fields stay", Overlay, `{'a':1}`, `{'a':2}`, `{'a':1,'x':1}`, `{'a':2,'x':1}`},
		{"a removed struct goes whole", Overlay, `{'s':{'a':1}}`, `{}`, `{'s':{'a':1,'x':1}}`, `{}`},
		{"an untouched value keeps its spelling", Overlay, `{'q':'1','a':1}`, `{'q':'1'}`, `{'q':'1000m','a':1}`, `{'q':'1000m'}`},
		{"unknown fields follow their items", Overlay,
			`{'l':[{'p':1,'s':'a'},{'p':2,'s':'a'}]}`, `{'l':[{'p':2,'s':'b'}]}`,
			`{'l':[{'p':1,'s':'a','x':1},{'p':2,'s':'a','x':2}]}`, `{'l':[{'p':2,'s':'b','x':2}]}`},
		{"a new order is kept", Overlay, `{'l':['a','b','a']}`, `{'l':['b','a','a']}`, `{'l':['a','b','a']}`, `{'l':['b','a','a']}`},
		{"mine wins", Rebase, `{'a':1,'b':1}`, `{'a':2,'b':1}`, `{'a':3,'b':3}`, `{'a':2,'b':3}`},
		{"their removal stands", Rebase, `{'a':1,'b':1}`, `{'a':2,'b':1}`, `{'a':1}`, `{'a':2}`},
		{"both start a list", Rebase, `{}`, `{'l':[{'type':'A'}]}`, `{'l':[{'type':'B'}]}`, `{'l':[{'type':'A'},{'type':'B'}]}`},
		{"both add one item", Rebase, `{}`, `{'l':[{'type':'A','s':1}]}`, `{'l':[{'type':'A','s':2,'x':1}]}`, `{'l':[{'type':'A','s':1,'x':1}]}`},
		{"the change is in already", Rebase, `{'l':['a']}`, `{'l':['a','b']}`, `{'l':['a','b']}`, `{'l':['a','b']}`},
		{"my last item goes, theirs stays", Rebase, `{'l':['a'],'m':{'a':1}}`, `{}`, `{'l':['a','b'],'m':{'a':1,'b':1}}`, `{'l':['b'],'m':{'b':1}}`},
		{"items that they removed stay away", Rebase, `{'l':['a']}`, `{'l':['a','b']}`, `{}`, `{'l':['b']}`},
		{"items with no key", Rebase,
			`{'l':[{'ref':{'n':1},'by':'me','c':[]},{'ref':{'n':1},'by':'you','c':[]}]}`,
			`{'l':[{'ref':{'n':1},'by':'me','c':['ok']},{'ref':{'n':1},'by':'you','c':[]}]}`,
			`{'l':[{'ref':{'n':1},'by':'you','c':['bad']},{'ref':{'n':1},'by':'me','c':[]}]}`,
			`{'l':[{'ref':{'n':1},'by':'me','c':['ok']},{'ref':{'n':1},'by':'you','c':['bad']}]}`},
	} {
		if got := test.merge(tree(t, test.base), tree(t, test.mine), tree(t, test.theirs)); !Equal(got, tree(t, test.want)) {
			t.Errorf("%s: got %v, want %s", test.name, got, test.want)
		}
	}
}

func randomTree(random *rand.Rand, depth int) any {
	switch kind := random.IntN(4); {
	case depth == 0 || kind == 0 && depth < 3:
		return []any{"a", "b", int64(1), true}[random.IntN(4)]
	case kind == 1 && depth < 3:
		list := []any{}
		for range random.IntN(4) {
			list = append(list, randomTree(random, depth-1))
		}
		return list
	default:
		object := Object{}
		for range random.IntN(4) {
			object[[]string{"type", "name", "x", "y"}[random.IntN(4)]] = randomTree(random, depth-1)
		}
		return object
	}
}

func TestLaws(t *testing.T) {
	encode := func(tree Object) []byte {
		data, err := json.Marshal(tree)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		a, b := randomTree(random, 3).(Object), randomTree(random, 3).(Object)
		before := string(encode(a)) + string(encode(b))
		patched, err := jsonpatch.MergePatch(encode(a), encode(MergePatch(a, b)))
		if err != nil {
			t.Fatal(err)
		}
		_, differ := Difference(a, b)
		for law, holds := range map[string]bool{
			"with no other writer, mine is the result": Equal(Overlay(a, b, a), b) && Equal(Rebase(a, b, a), b),
			"with no change, theirs is the result":     Equal(Rebase(a, a, b), b),
			"a patch leads to its target":              Equal(tree(t, string(patched)), b),
			"unequal trees have a difference":          differ != Equal(a, b),
			"the arguments are left alone":             before == string(encode(a))+string(encode(b)),
		} {
			if !holds {
				t.Fatalf("seed %d breaks %q: %s", seed, law, before)
			}
		}
	}
}

func TestWithZerosFillsOnlyWhatIsAbsent(t *testing.T) {
	got := WithZeros(tree(t, `{'set':5,'s':{}}`), tree(t, `{'set':0,'count':0,'removed':1,'time':null,'s':{'ok':false}}`))
	if !Equal(got, tree(t, `{'set':5,'count':0,'s':{'ok':false}}`)) {
		t.Error(got)
	}
}

func TestOwns(t *testing.T) {
	const ports = `{'f:ports':{'k:{\'port\':80,\'protocol\':\'TCP\'}':{'.':{},'f:port':{},'f:name':{}}}}`
	for _, test := range []struct {
		name, fields, desired, live string
		want                        bool
	}{
		{"all fields", `{'f:data':{'f:a':{}}}`, `{'data':{'a':'1'}}`, `{}`, true},
		{"a field was taken", `{'f:data':{'f:a':{}}}`, `{'data':{'a':'1','b':'2'}}`, `{}`, false},
		{"a field is no longer wanted", `{'f:data':{'f:a':{},'f:b':{}}}`, `{'data':{'a':'1'}}`, `{}`, false},
		{"nothing is wanted", `{'f:data':{'f:a':{}}}`, `{}`, `{}`, false},
		{"a defaulted key", ports, `{'ports':[{'port':80,'name':'n'}]}`, `{}`, true},
		{"an item was taken", ports, `{'ports':[{'port':80,'name':'n'},{'port':81}]}`, `{}`, false},
		{"a set", `{'f:l':{'v:\'a\'':{}}}`, `{'l':['a']}`, `{}`, true},
		{"another set", `{'f:l':{'v:\'a\'':{}}}`, `{'l':['b']}`, `{}`, false},
		{"an atomic struct", `{'f:s':{}}`, `{'s':{'a':1}}`, `{'s':{'a':1,'default':1}}`, true},
		{"an emptied struct", `{'f:s':{}}`, `{'s':{'a':1}}`, `{'s':{}}`, false},
	} {
		if Owns(tree(t, test.fields), tree(t, test.desired), func() any { return tree(t, test.live) }) != test.want {
			t.Errorf("%s: want %v", test.name, test.want)
		}
	}
}
