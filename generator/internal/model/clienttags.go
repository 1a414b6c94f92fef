package model

import (
	"go/token"
	"slices"
	"strings"

	clientutil "k8s.io/code-generator/cmd/client-gen/generators/util"
	"k8s.io/gengo/v2/namer"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// ClientTags returns the model's facts in the form that upstream's client generators read.
func (k *Kind) ClientTags() []string {
	tags := append([]string{"+resourceName=" + k.Plural}, k.clientTags...)
	if len(k.clientTags) == 0 && !k.StatusSubresource {
		tags = append(tags, "+genclient:noStatus")
	}
	if !k.Namespaced {
		tags = append(tags, "+genclient:nonNamespaced")
	}
	return append(tags, "+genclient")
}

// Serves reports whether the kind's client has all of some verbs.
func (k *Kind) Serves(verbs ...string) bool {
	tags, _ := clientutil.ParseClientGenTags(k.ClientTags()) // the model keeps only tags that parse
	return !tags.NoVerbs && !slices.ContainsFunc(verbs, func(verb string) bool { return !tags.HasVerb(verb) })
}

// readClientTags keeps the +genclient markers that upstream can use: it panics on some of the others, and ignores the rest.
func (b builder) readClientTags(kind *Kind) clientutil.Tags {
	var verbs, methods marker.List
	for _, m := range kind.Decl.Markers.Under("genclient") {
		if _, ok := b.parse(kind.Decl, m); !ok {
			continue
		}
		tags, err := clientutil.ParseClientGenTags([]string{m.Text})
		switch {
		case err != nil:
			b.errorf(m.Pos, "bad marker +%s: %v", m.Name(), err).Fix("write it as in %s", marker.Lookup(m.Text).Usage())
			continue
		case tags.NonNamespaced:
			b.agree("the scope of "+kind.Name, &kind.scope, fact{"Cluster", m.Pos})
			continue
		case len(tags.Extensions) > 0:
			methods = append(methods, m)
		case tags.NoVerbs || strings.HasSuffix(m.Name(), "Verbs"):
			verbs = append(verbs, m)
		}
		kind.clientTags = append(kind.clientTags, m.Text)
	}
	tags, _ := clientutil.ParseClientGenTags(kind.clientTags) // each was parsed above
	if kind.Package.Local {
		b.checkVerbs(verbs)
		b.checkMethods(kind, methods, tags)
	}

	// Upstream's client does not compile with a verb that comes with another which is skipped.
	skipped := tags.SkipVerbs
	for verb, needs := range verbNeeds() {
		if tags.HasVerb(verb) && !tags.HasVerb(needs) {
			skipped = append(skipped, verb)
		}
	}
	if len(skipped) > len(tags.SkipVerbs) {
		kind.clientTags = slices.DeleteFunc(kind.clientTags, func(tag string) bool { return strings.Contains(tag, "Verbs=") })
		kind.clientTags = append(
			kind.clientTags,
			"+genclient:skipVerbs="+strings.Join(slices.Sorted(slices.Values(skipped)), ","),
		)
	}
	return tags
}

func verbNeeds() map[string]string {
	return map[string]string{"deleteCollection": "list", "applyStatus": "apply"}
}

func (b builder) checkVerbs(markers marker.List) {
	for i, m := range markers {
		if i > 0 && m.Text != markers[0].Text {
			b.errorf(m.Pos, "+%s chooses the client's verbs, as does +%s at %s", m.Name(), markers[0].Name(), b.show(markers[0].Pos)).
				Fix("keep one of the two")
		}
		if _, list, found := strings.Cut(m.Text, "="); found {
			verbs := strings.Split(list, ",")
			for _, verb := range verbs {
				b.checkVerb(m, verb, clientutil.SupportedVerbs)
				if needs := verbNeeds()[verb]; needs != "" && m.Name() == "genclient:onlyVerbs" &&
					!slices.Contains(verbs, needs) {
					b.errorf(m.Pos, "a client cannot have %s without %s", verb, needs).Fix("add the one, or remove the other")
				}
			}
		}
	}
}

func (b builder) checkVerb(m marker.Marker, verb string, known []string) {
	if !slices.Contains(known, verb) {
		b.errorf(m.Pos, "+%s has the unknown verb %q", m.Name(), verb).Fix("%s", diag.Choose(verb, known))
	}
}

// checkMethods reports the added methods that would not compile.
func (b builder) checkMethods(kind *Kind, markers marker.List, all clientutil.Tags) {
	taken := map[string]bool{}
	for _, verb := range clientutil.SupportedVerbs {
		ofStatus := strings.HasSuffix(verb, "Status")
		taken[namer.IC(verb)] = all.HasVerb(verb) && !all.NoVerbs &&
			(!ofStatus || !all.NoStatus && Field(kind.Decl, "Status") != nil)
	}
	for _, m := range markers {
		method := clientutil.MustParseClientGenTags([]string{m.Text}).Extensions[0]
		b.checkVerb(m, method.VerbType, []string{"create", "update", "get", "list", "patch", "apply"})
		if name := method.VerbName; !token.IsIdentifier(name) || !token.IsExported(name) || taken[name] {
			b.errorf(m.Pos, "the client of %s cannot get a method %q", kind.Name, name).
				Fix("use an exported Go name that no other method has; +genclient:skipVerbs frees those of the standard ones")
		}
		taken[method.VerbName] = true
		for _, name := range []string{method.InputTypeOverride, method.ResultTypeOverride} {
			name = strings.TrimPrefix(name, kind.Package.PkgPath+".")
			if name != "" && !strings.Contains(name, "/") && kind.Package.Decl(name) == nil {
				b.errorf(m.Pos, "package %s has no type %s", kind.Package.Name, name).
					Fix("name a type of another package by its import path, as in k8s.io/api/autoscaling/v1.Scale")
			}
		}
	}
}
