package resolve

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// kindOf resolves the kind of a declaration, or reports why it cannot.
func (r *Resolver) kindOf(use *declare.Use) *model.Kind {
	n := parseKindName(use.Kind)
	if use.Owns.Unstructured && n.importPath == "" && len(r.candidates(n)) == 0 {
		return r.kindWithoutType(use, n)
	}
	kind := r.findCachedKind(use.Kind, use.At("kind"))
	for _, argument := range []string{"plural", "clusterScoped"} {
		if kind != nil && use.Has(argument) {
			r.diags.Errorf(use.At(argument), "%s is only for an unstructured kind that ctrlgen does not know, and it knows %s", argument, kind.Name).
				Fix("remove the argument")
		}
	}
	return kind
}

// kindWithoutType takes all that is known of a kind from its marker.
func (r *Resolver) kindWithoutType(use *declare.Use, n kindName) *model.Kind {
	args := use.Owns
	isLabel := func(text string) bool { return len(validation.IsDNS1035Label(text)) == 0 }
	switch {
	case !strings.Contains(n.group, ".") || len(validation.IsDNS1123Subdomain(n.group)) > 0 ||
		!isLabel(n.version) || !isLabel(strings.ToLower(n.kind)):
		r.diags.Errorf(use.At("kind"), "%s is no known kind, and not the full name of another", use.Kind).
			Fix("write its group, version and kind, as in monitoring.coreos.com/v1.ServiceMonitor; " +
				"a kind that is known only at run time cannot be declared")
	case args.Plural != "" && !isLabel(args.Plural):
		r.diags.Errorf(use.At("plural"), "%q is not a valid plural", args.Plural).Fix("use lower-case letters, digits and dashes")
	default:
		gvk := schema.GroupVersionKind{Group: n.group, Version: n.version, Kind: n.kind}
		return model.KindWithoutType(gvk, args.Plural, !args.ClusterScoped)
	}
	return nil
}
