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

// titling guards upstream's package-level variables that capitalize words, which hold state. client-gen uses one for
// each +genclient:method, and applyconfiguration-gen for each subresource of a kind.
var titling sync.Mutex

func generateType(tool *tool, g generator.Generator, c *generator.Context, t *gengotypes.Type, w io.Writer) error {
	tagged := hasMethods(t) || tool.splitFiles && slices.Contains(t.CommentLines, "+genclient")
	if !tagged {
		return g.GenerateType(c, t, w)
	}
	titling.Lock()
	unlock := sync.OnceFunc(titling.Unlock)
	defer unlock()
	return g.GenerateType(c, t, writerFunc(func(p []byte) (int, error) {
		if bytes.Contains(p, []byte(") IsApplyConfiguration() {}")) { // the setters follow, which are most of the work
			unlock()
		}
		return w.Write(p)
	}))
}

func hasMethods(t *gengotypes.Type) bool {
	return slices.ContainsFunc(t.CommentLines, func(tag string) bool { return strings.HasPrefix(tag, "+genclient:method") })
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
