package declare

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// checkUse reports the values that are wrong whatever the kind is.
func (r *reader) checkUse(u *Use) {
	if u.Namespace != "" && u.Namespace != "*" && len(validation.IsDNS1123Label(u.Namespace)) > 0 {
		r.diags.Errorf(u.At("namespace"), "%q is not a namespace's name", u.Namespace).Fix("name one namespace, or * for all")
	}
	if _, err := labels.Parse(u.Selector); err != nil {
		r.diags.Errorf(u.At("selector"), "%q is not a label selector: %v", u.Selector, err).
			Fix(`write it as for kubectl, such as selector="app=shop,tier in (web,db)"`)
	}
	if _, err := fields.ParseSelector(u.FieldSelector); err != nil {
		r.diags.Errorf(u.At("fieldSelector"), "%q is not a field selector", u.FieldSelector).
			Fix("write it as for kubectl, such as fieldSelector=status.phase=Running")
	}
	if u.Project != "" && u.MetadataOnly {
		r.diags.Errorf(u.At("metadataOnly"), "a cache holds either a projection or metadata").
			Fix("remove project or metadataOnly")
	}
	r.checkWords(u.At("trigger"), "trigger", u.Trigger, []string{"generation", "labels"})
	r.checkWrites(u)
	switch u.Role {
	case marker.RoleReconciles:
		r.checkReconciles(u)
	case marker.RoleWatches:
		r.checkWatches(u)
	}
}

func (r *reader) checkWords(pos diag.Position, what string, words, allowed []string) {
	for _, word := range words {
		if !slices.Contains(allowed, word) {
			r.diags.Errorf(pos, "unknown %s %q", what, word).Fix("%s", diag.Choose(word, allowed))
		}
	}
}

func (r *reader) checkReconciles(u *Use) {
	args := u.Reconciles
	if args.Finalizer != "" && (!strings.Contains(args.Finalizer, "/") || len(validation.IsQualifiedName(args.Finalizer)) > 0) {
		r.diags.Errorf(u.At("finalizer"), "%q is not a finalizer's name", args.Finalizer).
			Fix("write a domain of yours, a slash and a word, such as shop.example.com/cleanup")
	}
	if args.Ready == "true" || args.Ready == "false" || args.Ready != "" && len(validation.IsQualifiedName(args.Ready)) > 0 {
		r.diags.Errorf(u.At("ready"), "%q is not a condition's type", args.Ready).Fix("name the condition, as in ready=Ready")
	}
	if args.Ready != "" && u.Has("status") && !args.Status {
		r.diags.Errorf(u.At("status"), "ready keeps a condition in the status, so that must be saved").
			Fix("remove status=false or ready")
	}
	if args.Stalled && (args.Ready == "" || args.Ready == marker.StalledCondition) {
		r.diags.Errorf(u.At("stalled"), "stalled keeps the condition Stalled beside another one, which ready must name").
			UnlessErrorAt(u.Pos).
			Fix("write ready=Ready, or remove stalled")
	}
	if u.savesStatus() && (u.Project != "" || u.MetadataOnly) {
		r.diags.Errorf(u.Pos, "status and ready need the whole object, which this cache does not hold").
			Fix("remove them, or project and metadataOnly")
	}
}

func (r *reader) checkWatches(u *Use) {
	args := u.Watches
	switch {
	case len(args.Ref) == 0 && args.Map == "":
		r.diags.Errorf(u.Pos, "nothing says which objects a change to a %s concerns", u.Kind).UnlessErrorAt(u.Pos).
			Fix("add ref=.spec.someName or map=SomeMethod, or use %sreads if it concerns none", prefix)
	case len(args.RefNamespace) > min(len(args.Ref), 1) && len(args.RefNamespace) != len(args.Ref):
		r.diags.Errorf(u.At("refNamespace"), "there are %d paths in refNamespace and %d in ref", len(args.RefNamespace), len(args.Ref)).
			UnlessErrorAt(u.Pos).
			Fix("give one namespace path for all refs, or one for each")
	}
}

func (r *reader) checkOptions(o marker.Options, place Place) {
	for name, text := range map[string]string{"timeout": o.Timeout, "resync": o.Resync, "backoff": o.Backoff, "maxBackoff": o.MaxBackoff} {
		d, err := time.ParseDuration(text)
		if place.Has(name) && text != "" &&
			(err != nil || d < 0 || d == 0 && name != "resync") {
			r.diags.Errorf(place.At(name), "%s cannot be %s", name, text).
				Fix("write a length of time above zero, such as 500ms, 30s or 1h")
		}
	}
	base, limit := Duration(o.Backoff), Duration(o.MaxBackoff)
	if limit > 0 && base > limit &&
		(place.Has("backoff") || place.Has("maxBackoff")) {
		r.diags.Errorf(place.At("maxBackoff"), "maxBackoff is shorter than backoff").Fix("raise it to %s or more", o.Backoff)
	}
	const longestFieldManager = 128
	if place.Has("fieldManager") && len(o.FieldManager) > longestFieldManager {
		r.diags.Errorf(place.At("fieldManager"), "the server refuses so long a field manager").
			Fix("keep it to %d characters", longestFieldManager)
	}
}

// checkBackoff waits for all options, since maxBackoff may stand on a later line.
func (r *reader) checkBackoff(options Marked[marker.Options]) {
	const defaultMaxBackoff = 5 * time.Minute // the runtime's
	if !options.Has("maxBackoff") && Duration(options.Args.Backoff) > defaultMaxBackoff {
		r.diags.Warnf(options.At("backoff"), "backoff is above the default maxBackoff, so every delay is cut to 5m").
			Fix("add maxBackoff=%s, or more", options.Args.Backoff)
	}
}

// Duration returns an option's length of time, which is zero if it is not set or was reported as wrong.
func Duration(option string) time.Duration {
	d, _ := time.ParseDuration(option)
	return d
}
