package clients

import (
	"bytes"
	"maps"
	"reflect"
	"regexp"
	"slices"

	clientutil "k8s.io/code-generator/cmd/client-gen/generators/util"
	"k8s.io/gengo/v2/generator"
	gengotypes "k8s.io/gengo/v2/types"
)

// history holds, by minor version of code-generator, the rewrite that takes back what that version added.
type history map[int]rewrite

// backport turns what a generator wrote into code with the exported API that an older code-generator writes,
// which builds with the client-go of that release. It returns nil if there is nothing to change.
func (r *run) backport(g generator.Generator, t *gengotypes.Type, code []byte) (older []byte, err error) {
	changes := historyOf(g, t, code)
	for _, minor := range slices.Backward(slices.Sorted(maps.Keys(changes))) {
		if minor <= r.release {
			break
		}
		code, err = changes[minor].apply(code)
		if err != nil {
			return nil, err
		}
		older = code
	}
	return older, nil
}

// historyOf goes by a generator's type, since two of them may write into one file.
func historyOf(g generator.Generator, t *gengotypes.Type, code []byte) history {
	switch reflect.Indirect(reflect.ValueOf(g)).Type().Name() {
	case "genClientset":
		return history{37: {edits: []edit{{`\.DiscoveryInterfaces\b`, ".DiscoveryInterface"}}}}
	case "applyConfigurationGenerator":
		return applyConfigurationHistory(t, code)
	case "informerGenerator":
		return informerHistory(t.Name.Name)
	case "versionInterfaceGenerator":
		return history{37: {edits: []edit{{`\(\) Typed`, "() "}, {`(?m)^(// \S+ returns a )Typed`, "$1"}}}}
	case "factoryInterfaceGenerator":
		return history{36: {drop: []string{"InformerOptions"}, edits: []edit{{`\tInformerName\(\) .*\n`, ""}}}}
	case "factoryGenerator":
		return factoryHistory()
	}
	return nil
}

func applyConfigurationHistory(t *gengotypes.Type, code []byte) history {
	changes := history{}
	// Older converters to unstructured objects inline a struct only if its tag says so.
	if tag := "`json:\"\"`"; bytes.Contains(code, []byte(tag)) {
		changes[37] = rewrite{edits: []edit{{tag, "`json:\",inline\"`"}}}
	}
	kind := t.Name.Name
	if !bytes.Contains(code, []byte("\nfunc Extract"+kind+"From(")) {
		return changes
	}

	// Before v0.35, only the status had an Extract function of its own, even where the kind had no such field.
	extract := rewrite{edits: []edit{{`\bExtract` + kind + `From([( ])`, "extract" + kind + "$1"}}}
	ofSubresource := regexp.MustCompile(`\nfunc (Extract` + kind + `[^(]+)\(`)
	for _, match := range ofSubresource.FindAllSubmatch(code, -1) {
		if name := string(match[1]); name != "Extract"+kind+"From" {
			extract.drop = append(extract.drop, regexp.QuoteMeta(name))
		}
	}
	if !clientutil.MustParseClientGenTags(t.CommentLines).NoStatus {
		name := "Extract" + kind + "Status"
		extract.edits = append(extract.edits, edit{
			`\nfunc Extract` + kind + `(\(.*\n.*)""\)\n}\n`,
			"$0\n// " + name + " is Extract" + kind + " for the status subresource.\nfunc " + name + "$1\"status\")\n}\n",
		})
	}
	changes[35] = extract
	return changes
}

// nextFunction matches from the end of a function's last line to the start of the next one's body. Removing it, along with
// that line, gives a wrapper the body of the function that it calls.
const nextFunction = `\n}\n\n(?://.*\n)*func .*\n`

func informerHistory(kind string) history {
	withOptions := "New" + kind + "InformerWithOptions"
	// call matches a call of that up to its indexers. Its group is the arguments before the options.
	call := withOptions + `\((client(?:, (?:f\.)?namespace)?), \S+\{ResyncPeriod: resyncPeriod, Indexers: `
	filtered := "NewFiltered" + kind + "Informer($1, resyncPeriod, "
	return history{
		// Typed informers.
		37: {
			drop: []string{
				"Typed" + kind + "Informer", kind + "IndexInformer", kind + "Indexers", "Deleted" + kind,
				kind + "(HandlerFuncs|DetailedHandlerFuncs|FilteringHandler)",
				"(NewTyped|NewTypedFiltered|ToTyped)" + kind + "Informer", "To" + kind + "IndexInformer",
				`.+TypedInformerAdapter(\.TypedInformer)?`,
			},
			edits: []edit{
				{` Prefer using the type-safe variant .*`, ""},
				{`// If you really need an independent one, .*\n`, ""},
				{`\treturn \S+\(client(, namespace)?, options\)` + nextFunction, ""},
				{`\treturn f\.TypedInformer\(\)` + nextFunction, ""},
				{`\bNewTyped` + kind + `InformerWithOptions\(`, withOptions + "("},
				{`\w+\.NewTypedSharedIndexInformer\[\S+\]\(`, ""},
				{`(\t|f\.defaultInformer)\)\)\n`, "$1)\n"},
			},
		},
		// Options, and names for metrics.
		36: {edits: []edit{
			{call + `indexers\}\)`, filtered + "indexers, nil)"},
			{call + `(.*), InformerName: .*`, filtered + "$2, f.tweakListOptions)"},
			{`\treturn ` + call + `.*` + nextFunction + `(?s:.*?)\ttweakListOptions := .*\n`, ""},
			{`\.NewSharedIndexInformerWithOptions\(`, ".NewSharedIndexInformer("},
			{`\w+\.SharedIndexInformerOptions\{[^}]*\}`, "resyncPeriod,\nindexers"},
			{`\bopts\b`, "options"},
		}},
		// Clients that cannot stream a list.
		35: {edits: []edit{{`\w+\.ToListWatcherWithWatchListSemantics\(`, ""}, {`\}, client\),`, "},"}}},
	}
}

func factoryHistory() history {
	const (
		start = `f.wg.Add(1)
			go func() {
				defer f.wg.Done()
				informer.Run(stopCh)
			}()`
		wait = `synced := map[$2]bool{}
			for informerType, informer := range informers {
				synced[informerType] = $1.WaitForCacheSync(stopCh, informer.HasSynced)
			}
			return synced`
	)
	// Names for metrics, and contexts.
	return history{36: {
		drop: []string{"WithInformerName", `sharedInformerFactory\.InformerName`},
		edits: []edit{
			{`\tinformerName +\*.*\n`, ""},
			{`\tf\.informerName\.Release\(\)\n`, ""},
			{`\tf\.StartWithContext\(.*` + nextFunction, ""},
			{`(?s)f\.wg\.Go\(.*?\t\}\)`, start},
			{`\tresult := f\.WaitForCacheSyncWithContext\(.*\n.*` + nextFunction, ""},
			{`(?s)// Wait for informers to sync.*?(\w+)\.DoneChecker.*?map\[(\S+)\]bool.*?return res\b`, wait},
			{`\t//\n\t// Contextual logging: .*\n`, ""},
			{`(?:\t//.*\n)+\t(Start|WaitForCacheSync)WithContext\(.*\n\n`, ""},
			{`(?s)//\thandle, err := .*?(//\n//\t// Creating)`, "//\tfactory.Start(ctx.Done())\n//\tsynced := factory.WaitForCacheSync(ctx.Done())\n$1"},
			{`factory\.StartWithContext\(ctx\)`, "factory.Start(ctx.Done())"},
		},
	}}
}
