package ctrltest

import (
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/runtime/internal/memserver"
)

type definition = apiextensionsv1.CustomResourceDefinition

// readCRDs returns the CRDs that the test begins with, and keeps the others for InstallCRD.
func (e *Env) readCRDs() []*definition {
	e.t.Helper()
	crds, err := manifest.ReadCRDs(slices.Concat(e.project.crds, e.options.crds)...)
	e.check(err, "reading CRDs")
	byName := map[string]*definition{}
	for _, crd := range crds {
		byName[crd.Name] = crd
	}
	e.leftOut = map[string]*definition{}
	for _, name := range e.options.withoutCRDs {
		if byName[name] == nil {
			e.t.Fatalf("ctrltest: WithoutCRDs: there is no CRD %q, only %q", name, slices.Sorted(maps.Keys(byName)))
		}
		e.leftOut[name] = byName[name]
	}
	return slices.DeleteFunc(crds, func(crd *definition) bool { return e.leftOut[crd.Name] != nil })
}

// InstallCRD installs a CRD that WithoutCRDs has left out. A running controller
// notices it within a few seconds, which WaitForIdle waits for.
func (e *Env) InstallCRD(name string) {
	e.t.Helper()
	crd := e.leftOut[name]
	if crd == nil {
		e.t.Fatalf("ctrltest: InstallCRD: %q is not among the CRDs that are left out: %q",
			name, slices.Sorted(maps.Keys(e.leftOut)))
	}
	delete(e.leftOut, name)
	if e.server == nil {
		e.serveOffline(crd)
		return
	}
	ctx, cancel := e.context()
	defer cancel()
	e.check(e.server.plane.ApplyCRDs(ctx, e.server.conversions.direct(crd)...), "installing "+name)
}

func (e *Env) serveOffline(crds ...*definition) {
	served, _ := e.kinds.source.(offlineKinds)
	for _, crd := range crds {
		served = append(served, memserver.KindsOf(crd)...)
	}
	e.kinds.source = served
	e.memory.Serve(served)
}

// explainLeftOut adds to the error about an unknown kind that its CRD may be one of those left out.
func (e *Env) explainLeftOut(err error) error {
	if err == nil || len(e.leftOut) == 0 {
		return err
	}
	return fmt.Errorf("%w\nthese CRDs are left out until InstallCRD: %q", err, slices.Sorted(maps.Keys(e.leftOut)))
}
