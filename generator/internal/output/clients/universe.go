package clients

import (
	"go/token"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	clientutil "k8s.io/code-generator/cmd/client-gen/generators/util"
	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/scheme"
)

// packageUniverse holds the served packages with their tags, and no types yet.
func (r *run) packageUniverse() gengotypes.Universe {
	u := gengotypes.Universe{}
	for shown, pkg := range r.served {
		p := u.Package(shown)
		p.Name = pkg.Name
		p.Comments = []string{"+groupName=" + pkg.Group, "+groupGoName=" + pkg.GroupGoName}
		if pkg.Clients.NoListers {
			p.Comments = append(p.Comments, "+k8s:lister-gen=false")
		}
		if pkg.Clients.NoListers || pkg.Clients.NoInformers {
			p.Comments = append(p.Comments, "+k8s:informer-gen=false")
		}
		if scheme.NeedsStandIn(pkg) {
			// Upstream looks these up by name, and prints whatever it finds.
			standIn := r.paths.Import(r.standInDir(pkg))
			groupVersion := gengotypes.Ref(standIn, "SchemeGroupVersion")
			p.Variables["SchemeGroupVersion"], p.Types["SchemeGroupVersion"] = groupVersion, groupVersion
			p.Functions["Resource"] = gengotypes.Ref(standIn, "Resource")
		}
	}
	return u
}

// kindUniverse holds only what clients, listers and informers depend on: each kind's tags and two of its fields.
func (r *run) kindUniverse(retag func([]string) []string) gengotypes.Universe {
	u := r.packageUniverse()
	for shown, pkg := range r.served {
		for _, kind := range pkg.ClientKinds() {
			t := u.Type(gengotypes.Name{Package: shown, Name: kind.Name})
			t.Kind, t.CommentLines = gengotypes.Struct, kind.ClientTags()
			if retag != nil {
				t.CommentLines = retag(t.CommentLines)
			}
			t.Members = []gengotypes.Member{{
				Name: "ObjectMeta", Embedded: true, Tags: `json:"metadata"`, Type: gengotypes.Ref(model.MetaV1, "ObjectMeta"),
			}}
			if model.Field(kind.Decl, "Status") != nil {
				t.Members = append(t.Members, gengotypes.Member{Name: "Status", Type: gengotypes.String})
			}
		}
	}
	return u
}

// withListerForInformer asks for a lister where a kind can be listed and watched but not got.
// Upstream writes none there, though the informer that it writes needs one.
func withListerForInformer(lines []string) []string {
	tags := clientutil.MustParseClientGenTags(lines)
	if tags.HasVerb("get") || !tags.HasVerb("list") || !tags.HasVerb("watch") {
		return lines
	}
	if tags.NonNamespaced {
		return []string{"+genclient", "+genclient:nonNamespaced"}
	}
	return []string{"+genclient"}
}

// cloneUniverse lets a worker look names up, which adds them, without a lock. The types themselves are only read.
func cloneUniverse(u gengotypes.Universe) gengotypes.Universe {
	clone := make(gengotypes.Universe, len(u))
	for path, p := range u {
		c := *p
		c.Types, c.Functions = maps.Clone(p.Types), maps.Clone(p.Functions)
		c.Variables, c.Constants = maps.Clone(p.Variables), maps.Clone(p.Constants)
		clone[path] = &c
	}
	return clone
}

type namerFunc func(*gengotypes.Type) string

func (f namerFunc) Name(t *gengotypes.Type) string { return f(t) }

// avoid keeps a namer off Go's keywords and the names that upstream's templates use beside its own.
func avoid(inner namer.Namer, taken ...string) namer.Namer {
	return namerFunc(func(t *gengotypes.Type) string {
		name := inner.Name(t)
		if token.IsKeyword(name) || slices.Contains(taken, name) {
			return name + "Obj"
		}
		return name
	})
}

// beyondASCII keeps a public namer from cutting a first letter of several bytes, of which it would capitalize one.
func beyondASCII(inner namer.Namer) namer.Namer {
	return namerFunc(func(t *gengotypes.Type) string {
		if t.Name.Package != "" && t.Name.Name[0] >= utf8.RuneSelf {
			return capitalize(t.Name.Name)
		}
		return inner.Name(t)
	})
}

// capitalize makes a name exported, also if its first letter has no capital.
func capitalize(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	if !unicode.IsUpper(unicode.ToUpper(first)) {
		return "X" + name
	}
	return string(unicode.ToUpper(first)) + name[size:]
}

// avoidInMethods keeps a namer off the names that the body of a +genclient:method uses. Only such a kind has bodies.
func avoidInMethods(inner namer.Namer) namer.Namer {
	return namerFunc(func(t *gengotypes.Type) string {
		name := inner.Name(t)
		used := []string{
			"apply", "c", "obj", "scheme", "testing", "fmt", "json", "types", "data", "name", "timeout", "time", "nil",
			"emptyResult", "metav1", "context",
		}
		if hasMethods(t) && (slices.Contains(used, name) || strings.HasSuffix(t.Name.Package, "/"+name)) {
			return name + "Obj"
		}
		return name
	})
}

// kindOf returns the kind that a type of the universe stands for, or nil.
func (r *run) kindOf(t *gengotypes.Type) *model.Kind {
	if pkg := r.served[t.Name.Package]; pkg != nil {
		if i := slices.IndexFunc(pkg.Kinds, func(k *model.Kind) bool { return k.Name == t.Name.Name && !k.NoClient }); i >= 0 {
			return pkg.Kinds[i]
		}
	}
	return nil
}

// wireKind names a type as objects do in their kind field.
func (r *run) wireKind(t *gengotypes.Type) string {
	if kind := r.kindOf(t); kind != nil {
		return kind.Kind
	}
	return t.Name.Name
}
