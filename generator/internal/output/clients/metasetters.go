package clients

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// reusedSetters are the last of ObjectMeta's members that get a setter. They need no import that the earlier ones do not.
var reusedSetters = []string{"DeletionTimestamp", "DeletionGracePeriodSeconds", "Labels", "Annotations", "OwnerReferences", "Finalizers"}

// metaSetters keeps upstream's text of reusedSetters, which is the same for every kind but for names. Upstream parses a
// template for each line that it writes, and these lines take half of its time for a kind.
type metaSetters struct {
	// off is true in a run that has its own apply configuration for a type of ObjectMeta's package. The imports may then
	// differ from kind to kind.
	off bool

	mu sync.Mutex
	// byImports is keyed by what a file calls the packages of ObjectMeta and of its apply configuration.
	byImports map[string]setterText
}

type setterText struct{ receiver, code []byte }

// generate returns what upstream returns for t. imports returns the import lines of the code that upstream has written so far.
func (s *metaSetters) generate(t *gengotypes.Type, upstream func(*gengotypes.Type) ([]byte, error), imports func() []string) ([]byte, error) {
	reduced := withoutReusedSetters(t)
	if s.off || reduced == nil {
		return upstream(t)
	}
	code, err := upstream(reduced)
	if err != nil {
		return nil, err
	}

	// This method follows the setters of ObjectMeta.
	const receiverStart, receiverEnd = "\nfunc (b ", ") ensureObjectMetaApplyConfigurationExists() {"
	end := bytes.LastIndex(code, []byte(receiverEnd))
	gap := bytes.LastIndex(code[:max(end, 0)], []byte(receiverStart))
	if gap < 0 {
		return nil, upstreamChanged("no longer writes the method ensureObjectMetaApplyConfigurationExists")
	}
	before, after, receiver := code[:gap], code[gap:], code[gap+len(receiverStart):end]

	imported := imports()
	key := metaImports(imported)
	if known, ok := s.get(key); ok {
		return slices.Concat(before, bytes.ReplaceAll(known.code, known.receiver, receiver), after), nil
	}
	whole, err := upstream(t)
	if err != nil {
		return nil, err
	}
	setters, sameStart := bytes.CutPrefix(whole, before)
	setters, sameEnd := bytes.CutSuffix(setters, after)
	if !sameStart || !sameEnd || len(imports()) != len(imported) {
		return nil, upstreamChanged("no longer writes the setters of %s last among ObjectMeta's, with no new import", strings.Join(reusedSetters, ", "))
	}
	s.put(key, setterText{receiver: bytes.Clone(receiver), code: bytes.Clone(setters)})
	return whole, nil
}

func (s *metaSetters) get(key string) (setterText, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, ok := s.byImports[key]
	return text, ok
}

func (s *metaSetters) put(key string, text setterText) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byImports == nil {
		s.byImports = map[string]setterText{}
	}
	s.byImports[key] = text
}

func metaImports(lines []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasSuffix(line, `/meta/v1"`) })
	return strings.Join(lines, "\n")
}

// withoutReusedSetters returns a copy of a kind for which upstream does not write those. It returns nil for a type whose
// setters may differ from the usual ones.
func withoutReusedSetters(t *gengotypes.Type) *gengotypes.Type {
	meta := slices.IndexFunc(t.Members, isEmbeddedObjectMeta)
	if meta < 0 {
		return nil
	}
	objectMeta := *t.Members[meta].Type
	isUnusual := func(m gengotypes.Member) bool {
		return hasMember(&objectMeta, m.Name) || m.Embedded && !isEmbeddedTypeMeta(m) && !isEmbeddedObjectMeta(m)
	}
	if slices.ContainsFunc(t.Members, isUnusual) {
		return nil
	}
	objectMeta.Members = slices.DeleteFunc(slices.Clone(objectMeta.Members), isReused)

	reduced := *t
	reduced.Members = slices.Clone(t.Members)
	reduced.Members[meta].Type = &objectMeta
	return &reduced
}

// replacesMetaTypes reports whether the run serves ObjectMeta's package, or is told of an apply configuration for one of its types.
func (r *run) replacesMetaTypes() bool {
	for name := range r.external {
		if gengotypes.ParseFullyQualifiedName(name).Package == model.MetaV1 {
			return true
		}
	}
	return r.shownAs[model.MetaV1] != ""
}

func isReused(m gengotypes.Member) bool { return slices.Contains(reusedSetters, m.Name) }

func isEmbeddedObjectMeta(m gengotypes.Member) bool {
	return m.Embedded && keyOf(m) == "metadata" && m.Type.Name == gengotypes.Name{Package: model.MetaV1, Name: "ObjectMeta"}
}
