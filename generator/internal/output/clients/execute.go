package clients

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
)

// tool is one of upstream's generators.
type tool struct {
	universe gengotypes.Universe
	namers   func() namer.NameSystems
	targets  func(*generator.Context) []generator.Target
	// replaced is the file that ctrlgen writes in the tool's place.
	replaced string
	// writesApplyConfigurations is true for applyconfiguration-gen.
	writesApplyConfigurations bool

	// types are those of the inputs; byFile indexes them by the name that most generators give their file.
	types  []*gengotypes.Type
	byFile map[string][]*gengotypes.Type
}

// job makes one file: either by render, or by the generators of a tool.
type job struct {
	path   string
	render func() ([]byte, error)

	tool       *tool
	target     *generator.SimpleTarget
	generators []generator.Generator
}

func (r *run) add(path string, render func() ([]byte, error)) {
	r.jobs = append(r.jobs, job{path: path, render: render})
}

func (r *run) context(t *tool) *generator.Context {
	return &generator.Context{Namers: t.namers(), Universe: cloneUniverse(t.universe), Inputs: r.inputs(), Order: t.types}
}

// plan turns a tool's targets into a job for each file. It stands in for gengo's ExecuteTarget, which makes folders,
// works on one file at a time and shows every type to every generator.
func (r *run) plan(t *tool) error {
	t.byFile = map[string][]*gengotypes.Type{}
	for _, input := range r.inputs() {
		types := t.universe[input].Types
		for _, name := range slices.Sorted(maps.Keys(types)) {
			file := strings.ToLower(name) + ".go"
			t.types = append(t.types, types[name])
			t.byFile[file] = append(t.byFile[file], types[name])
		}
	}
	c := r.context(t)
	replacedSeen := t.replaced == ""
	for _, target := range t.targets(c) {
		index := map[string]int{}
		for _, g := range target.Generators(c) {
			name := portableName(g.Filename())
			// Each apply configuration gets a file of its own, also where two types' names differ only in case.
			for _, taken := index[name]; taken && t.writesApplyConfigurations; _, taken = index[name] {
				name = strings.TrimSuffix(name, ".go") + "_x.go"
			}
			file := path.Join(r.paths.Rel(target.Dir()), name)
			if file == t.replaced {
				replacedSeen = true
				continue
			}
			if _, ok := index[name]; !ok {
				index[name] = len(r.jobs)
				r.jobs = append(r.jobs, job{path: file, tool: t, target: target.(*generator.SimpleTarget)})
			}
			j := &r.jobs[index[name]]
			j.generators = append(j.generators, g)
		}
	}
	if !replacedSeen {
		return upstreamChanged("no longer writes %s", t.replaced)
	}
	return nil
}

func (r *run) execute(ctx context.Context) ([]emit.File, error) {
	files := make([]emit.File, len(r.jobs))
	var next, done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			contexts := map[*tool]*generator.Context{} // namers and universes have no locks
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(r.jobs) {
					break
				}
				j := r.jobs[i]
				if j.tool != nil && contexts[j.tool] == nil {
					contexts[j.tool] = r.context(j.tool)
				}
				content, err := r.render(j, contexts[j.tool])
				if err != nil {
					return fmt.Errorf("%s: %w", j.path, err)
				}
				files[i] = emit.File{Path: j.path, Content: content}
				r.progress(int(done.Add(1)), len(r.jobs))
			}
			return ctx.Err()
		})
	}
	return files, group.Wait()
}

func (r *run) render(j job, shared *generator.Context) (content []byte, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
	}()
	if j.render != nil {
		return j.render()
	}
	var body bytes.Buffer
	var imports []string
	var backported bool
	for _, g := range j.generators {
		c := withNamers(shared, g.Namers(shared))
		c.Namers["singularKind"] = namerFunc(r.wireKind)

		// Every one of these generators writes once, for the first type that it accepts.
		var t *gengotypes.Type
		likely := j.tool.byFile[strings.TrimPrefix(g.Filename(), "fake_")]
		for _, candidates := range [][]*gengotypes.Type{likely, j.tool.types} {
			if i := slices.IndexFunc(candidates, func(t *gengotypes.Type) bool { return g.Filter(c, t) }); i >= 0 {
				t = candidates[i]
				break
			}
		}
		if t == nil {
			continue
		}
		upstream := func(t *gengotypes.Type) ([]byte, error) { return r.generateType(j, g, c, t) }
		var code []byte
		switch {
		case !r.isApplyConfiguration(j):
			code, err = upstream(t)
		case isPlain(t):
			code, err = r.plainSetters.generate(g, c, t)
		default:
			code, err = r.metaSetters.generate(t, upstream, func() []string { return g.Imports(c) })
		}
		if err != nil {
			return nil, err
		}
		code, err = r.correct(j, t, code)
		if err != nil {
			return nil, err
		}
		older, err := r.backport(g, t, code)
		if err != nil {
			return nil, err
		}
		if older != nil {
			code, backported = older, true
		}
		body.Write(code)
		imports = append(imports, g.Imports(c)...)
		if r.extractsByJSON[t] && r.isApplyConfiguration(j) {
			imports = slices.DeleteFunc(imports, importsManagedFields)
		}
	}
	if backported {
		imports = withoutUnused(imports, body.Bytes())
	}
	return r.format(j, imports, body.Bytes())
}
