package generator_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdschema"
	"github.com/ctrlgen/ctrlgen/internal/roundtrip"
)

var (
	agreementSeed = flag.Uint64("agreement-seed", 1, "the first seed of TestServerAndFakeAgree")
	agreementTime = flag.Duration("agreement-time", 0, "for how long TestServerAndFakeAgree starts on further seeds")
	agreementKeep = flag.String("agreement-keep", "", "a folder in which TestServerAndFakeAgree leaves a copy of each module that fails")
)

// What one seed draws. One build serves all of it, which is why the test does not shrink.
const (
	soundPackages = 3
	soundKinds    = 4
	yamlKinds     = 8
	pairsOfAKind  = 4
)

// The CRD, the Go type, the apply configuration and the fake clientset agree on every valid value, be the input Go or YAML.
func TestServerAndFakeAgree(t *testing.T) {
	t.Parallel()
	end := time.Now().Add(*agreementTime)
	for seed := *agreementSeed; seed == *agreementSeed || time.Now().Before(end); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkAgreement(t, seed) })
	}
}

func checkAgreement(t *testing.T, seed uint64) {
	api := &randomAPI{Rand: rand.New(rand.NewPCG(seed, 2)), sound: true}
	files := map[string][]byte{"shared/shared.go": []byte(sharedTypes)}
	for i := range soundPackages {
		files[fmt.Sprintf("api/g%d/v1/types.go", i)] = api.apiPackage(fmt.Sprintf("g%d.example.com", i), "v1")
	}
	draw := schemas{Rand: rand.New(rand.NewPCG(seed, 3)), valid: true}
	for i := range yamlKinds {
		files[fmt.Sprintf("crds/%d.json", i)] = installableCRD(t, draw, fmt.Sprintf("Kind%c", 'A'+i))
	}
	dir := writeModule(t, roundtrip.ModulePath, files)
	t.Cleanup(func() {
		if t.Failed() && *agreementKeep != "" {
			t.Log("keeping the module:", os.CopyFS(filepath.Join(*agreementKeep, fmt.Sprint(seed)), os.DirFS(dir)))
		}
	})

	plan, err := generator.Generate(t.Context(), generator.Options{Dir: dir, Inputs: []string{"./api/...", "crds"}})
	if err != nil {
		t.Fatal(withoutWarnings(err))
	}
	if err := plan.Apply(); err != nil {
		t.Fatal(err)
	}
	checkCRDs(t, plan, files)

	written, read := filepath.Join(dir, "config", "crd"), filepath.Join(dir, "crds")
	pairs := append(pairsOfGo(t, api, plan, written), pairsOfYAML(t, seed, read)...)
	outcome, err := roundtrip.Exchange(t.Context(), dir, []string{written, read}, pairs)
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range outcome.Faults[:min(len(outcome.Faults), 40)] {
		t.Error(fault)
	}
	t.Logf("%d pairs took these steps: %v", len(pairs), outcome.Steps)
	if merged := outcome.Steps["Apply that drops fields"]; merged < len(pairs)/3 {
		t.Errorf("only %d of %d pairs reached the last merge", merged, len(pairs))
	}
}

func withoutWarnings(err error) error {
	failure, ok := errors.AsType[*generator.Error](err)
	if !ok {
		return err
	}
	isWarning := func(d generator.Diagnostic) bool { return d.Warning }
	return &generator.Error{Diagnostics: slices.DeleteFunc(failure.Diagnostics, isWarning)}
}

func installableCRD(t *testing.T, draw schemas, kind string) []byte {
	for {
		var crd apiextensionsv1.CustomResourceDefinition
		data, err := json.Marshal(draw.crd(kind))
		if err := errors.Join(err, json.Unmarshal(data, &crd)); err != nil {
			t.Fatal(err)
		}
		refusals, err := crdschema.Refusals(&crd)
		if err != nil {
			t.Fatal(err)
		}
		if len(refusals) == 0 {
			return data
		}
	}
}

func pairsOfYAML(t *testing.T, seed uint64, crds string) []roundtrip.Pair {
	kinds, err := roundtrip.Kinds(crds)
	if err != nil {
		t.Fatal(err)
	}
	var pairs []roundtrip.Pair
	for _, kind := range kinds {
		objects, err := kind.Valid(seed, 2*pairsOfAKind)
		if err != nil {
			t.Fatal(err)
		}
		for two := range slices.Chunk(objects, 2) {
			pairs = append(pairs, roundtrip.Pair{Kind: kind, First: two[0], Second: two[1], FromYAML: true})
		}
	}
	return pairs
}

// pairsOfGo also checks the warnings that the kinds must get, and that their CRDs refuse what they must.
func pairsOfGo(t *testing.T, api *randomAPI, plan *generator.Plan, crds string) []roundtrip.Pair {
	kinds, err := roundtrip.Kinds(crds)
	if err != nil {
		t.Fatal(err)
	}
	var pairs []roundtrip.Pair
	for _, drawn := range api.kinds {
		i := slices.IndexFunc(kinds, func(k roundtrip.Kind) bool { return k.APIVersion == drawn.apiVersion && k.Kind == drawn.name })
		if i < 0 {
			t.Fatalf("%s %s has no CRD", drawn.apiVersion, drawn.name)
		}
		for _, line := range drawn.warnedLines {
			if !slices.ContainsFunc(plan.Warnings, drawn.isAbout(line)) {
				t.Errorf("%s %s: no warning for line %d or the next", drawn.apiVersion, drawn.name, line)
			}
		}
		if forbidden := drawn.forbidden(api); kinds[i].Refusal(t.Context(), forbidden) == nil {
			t.Errorf("%s %s: the validator takes %s", drawn.apiVersion, drawn.name, jsonText(forbidden))
		}
		for range pairsOfAKind {
			pairs = append(pairs, roundtrip.Pair{Kind: kinds[i], First: drawn.value(api), Second: drawn.value(api)})
		}
	}
	return pairs
}
