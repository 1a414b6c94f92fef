package clients

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"k8s.io/gengo/v2/generator"
	gengotypes "k8s.io/gengo/v2/types"
)

// titleLock guards upstream's package-level variables that capitalize words, which are not safe for concurrent use.
// client-gen uses one for each +genclient:method, and applyconfiguration-gen for the Extract function of each
// subresource of a kind.
var titleLock sync.Mutex

const (
	// extractFunctionStart is in the text for which applyconfiguration-gen needs titleLock.
	extractFunctionStart = "\nfunc Extract"
	// settersFollow is what it writes last before the setters, which need no lock and are most of the work.
	settersFollow = ") IsApplyConfiguration() {}"
)

// generateType runs a generator, under titleLock if it needs that.
func (r *run) generateType(j job, g generator.Generator, c *generator.Context, t *gengotypes.Type) ([]byte, error) {
	var code bytes.Buffer
	var err error
	switch {
	case r.isApplyConfiguration(j) && slices.Contains(t.CommentLines, "+genclient"):
		err = lockUntilSetters(&code, func(w io.Writer) error { return g.GenerateType(c, t, w) })
	case hasMethods(t):
		titleLock.Lock()
		defer titleLock.Unlock()
		err = g.GenerateType(c, t, &code)
	default:
		err = g.GenerateType(c, t, &code)
	}
	return code.Bytes(), err
}

// lockUntilSetters holds titleLock while generate writes the first part of a kind's apply configuration. It fails if the
// text no longer shows where that part ends.
func lockUntilSetters(code *bytes.Buffer, generate func(io.Writer) error) error {
	titleLock.Lock()
	unlock := sync.OnceFunc(titleLock.Unlock)
	defer unlock()

	unlockedAt := -1
	err := generate(writerFunc(func(p []byte) (int, error) {
		if unlockedAt < 0 && bytes.HasPrefix(p, []byte(settersFollow)) {
			unlockedAt = code.Len()
			unlock()
		}
		return code.Write(p)
	}))
	switch {
	case err != nil:
		return err
	case unlockedAt < 0:
		return upstreamChanged("no longer writes the method IsApplyConfiguration")
	case bytes.Contains(code.Bytes()[unlockedAt:], []byte(extractFunctionStart)):
		return upstreamChanged("no longer writes the Extract functions before the method IsApplyConfiguration")
	}
	return nil
}

func hasMethods(t *gengotypes.Type) bool {
	return slices.ContainsFunc(t.CommentLines, func(tag string) bool { return strings.HasPrefix(tag, "+genclient:method") })
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
