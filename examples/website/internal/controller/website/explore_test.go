//go:build explore

package website

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/ctrlgen/ctrlgen/examples/website/internal/dns"
)

func TestExplore(t *testing.T) {
	root := t.TempDir()
	newReconciler := func(env *ctrltest.Env) *Reconciler {
		dir := filepath.Join(root, env.Namespace)
		env.Outside("dns").Observe(func() map[string]string { return filesIn(t, dir) })
		return &Reconciler{DNS: dns.Dir(dir)}
	}
	ctrltest.Explore(t, Setup, newReconciler, []ctrltest.Step{
		{Name: "create", Do: func(env *ctrltest.Env) {
			site, pages := newBlog()
			env.Create(pages)
			env.Create(site)
		}},
		{Name: "roll out", Do: func(env *ctrltest.Env) { env.RollOut(&appsv1.Deployment{ObjectMeta: named("blog")}) }},
		{Name: "publish", Do: func(env *ctrltest.Env) {
			_, pages := newBlog()
			env.Update(pages, func() { pages.Data = map[string]string{"index.html": "news"} })
		}},
		{Name: "move", Do: func(env *ctrltest.Env) {
			site, _ := newBlog()
			env.Update(site, func() { site.Spec.Host = "news.example.com" })
		}},
	})
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(dir) // the first record makes it
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Error(err)
		}
		files[entry.Name()] = string(content)
	}
	return files
}
