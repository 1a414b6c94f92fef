package declare

import (
	"cmp"
	"errors"
	"go/ast"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Webhook is an admission webhook with its declarations.
type Webhook struct {
	Package *source.Package
	// Type is the name of the struct, and Spec its declaration.
	Type string
	Spec *ast.TypeSpec
	// Name is from its marker or its folder.
	Name   string
	Admits Marked[marker.Admits]
	Reads  []Marked[marker.Reads]
}

// Kinds returns the names of the kinds that it uses.
func (w *Webhook) Kinds() []string {
	kinds := []string{w.Admits.Args.Kind}
	for _, reads := range w.Reads {
		kinds = append(kinds, reads.Args.Kind)
	}
	return kinds
}

// Webhooks returns the project's webhooks, sorted by folder. It reports the faults that show without knowing the kinds.
func Webhooks(tree *source.Tree, diags *diag.List) []*Webhook {
	var dirs []string
	for _, file := range tree.Files() {
		if file.Author == project.User && file.Mentions(prefix+string(marker.RoleAdmits)) {
			dirs = append(dirs, file.Dir())
		}
	}
	slices.Sort(dirs)
	var webhooks []*Webhook
	for _, dir := range slices.Compact(dirs) {
		if w := WebhookIn(tree.Package(dir), diags); w != nil {
			webhooks = append(webhooks, w)
		}
	}
	return webhooks
}

// WebhookIn returns the webhook that a package declares, or nil.
func WebhookIn(pkg *source.Package, diags *diag.List) *Webhook {
	r := &reader{pkg: pkg, diags: diags}
	var blocks []*block
	for _, file := range pkg.Files {
		blocks = append(blocks, blocksOf(file)...)
	}
	for _, e := range pkg.SyntaxErrors {
		diags.Errorf(e.Pos, "%s", e.Message)
	}
	own := slices.IndexFunc(blocks, (*block).isWebhook)
	if own < 0 {
		return nil
	}
	for i, other := range blocks {
		if i != own && (other.isWebhook() || other.has(marker.RoleReconciles)) {
			diags.Errorf(r.position(other.markers[0]), "package %s has a webhook, at %s, and its wiring serves one type", pkg.Name, diags.Show(r.position(blocks[own].markers[0]))).
				Fix("give each webhook and each reconciler a package of its own")
		}
	}
	return r.readWebhook(blocks[own])
}

func (b *block) isWebhook() bool { return b.spec != nil && b.has(marker.RoleAdmits) }

func (b *block) has(wanted marker.Role) bool {
	return slices.ContainsFunc(b.markers, func(m marker.Marker) bool {
		role, _ := m.Role()
		return role == wanted
	})
}

func (r *reader) readWebhook(b *block) *Webhook {
	w := &Webhook{Package: r.pkg, Type: b.spec.Name.Name, Spec: b.spec}
	for _, m := range b.markers {
		switch syntax, ok := r.lookUp(m); {
		case !ok:
		case syntax.Role == marker.RoleAdmits && !w.Admits.Pos.IsValid():
			w.Admits.Place = r.parse(syntax, m, &w.Admits.Args)
		case syntax.Role == marker.RoleAdmits:
			r.diags.Errorf(r.position(m), "a webhook has one kind, and this one's is declared at %s", r.diags.Show(w.Admits.Pos)).
				Fix("give this kind a webhook in a package of its own")
		case syntax.Role == marker.RoleReads:
			var reads Marked[marker.Reads]
			reads.Place = r.parse(syntax, m, &reads.Args)
			r.checkLookup(reads.Place)
			w.Reads = append(w.Reads, reads)
		default:
			r.diags.Errorf(r.position(m), "%s is a webhook, so it cannot have %s%s", w.Type, prefix, syntax.Role).
				Fix("move this to a reconciler in a package of its own; a webhook takes only %s%s", prefix, marker.RoleReads)
		}
	}
	r.checkType("webhook", w.Spec)
	r.checkAdmits(w.Admits)
	w.Name = cmp.Or(w.Admits.Args.Name, r.folderName())
	if len(validation.IsDNS1123Label(w.Name)) > 0 {
		r.diags.Errorf(w.Admits.At("name"), "%q cannot be a webhook's name", w.Name).
			Fix("give it up to 63 lower-case letters, digits and dashes with name=...")
	}
	return w
}

func (r *reader) folderName() string {
	return strings.ToLower(strings.NewReplacer("_", "-", ".", "-").Replace(path.Base(r.pkg.ImportPath)))
}

func (r *reader) checkLookup(reads Place) {
	for _, argument := range slices.Sorted(maps.Keys(reads.arguments)) {
		if argument != "kind" && argument != "name" {
			r.diags.Errorf(reads.At(argument), "%s is not for a webhook, which has no cache and writes nothing", argument).
				Fix("remove it: each lookup asks the API server")
		}
	}
}

func (r *reader) checkAdmits(admits Marked[marker.Admits]) {
	args := admits.Args
	if !args.Default && !args.Validate && !args.ValidateDelete {
		r.diags.Errorf(admits.Pos, "nothing says what this webhook does").UnlessErrorAt(admits.Pos).
			Fix("add default=true, validate=true or validateDelete=true")
	}
	if args.FailurePolicy != "" {
		r.checkWords(admits.At("failurePolicy"), "failurePolicy", []string{args.FailurePolicy}, []string{marker.PolicyFail, marker.PolicyIgnore})
	}
	if timeout := Duration(args.Timeout); args.Timeout != "" && (timeout < time.Second || timeout > 30*time.Second || timeout%time.Second != 0) {
		r.diags.Errorf(admits.At("timeout"), "timeout cannot be %s", args.Timeout).Fix("write whole seconds, from 1s to 30s")
	}
	for argument, selector := range map[string]string{"namespaceSelector": args.NamespaceSelector, "objectSelector": args.ObjectSelector} {
		if _, err := ParseSelector(selector); err != nil {
			r.diags.Errorf(admits.At(argument), "%q is not a label selector: %v", selector, err).
				Fix(`write it as for kubectl, such as %s="app=shop,tier in (web,db)"`, argument)
		}
	}
	r.checkMatchConditions(args.MatchConditions, admits.At("matchConditions"))
}

// checkMatchConditions compiles them as an API server does, which refuses a whole configuration for one that is wrong.
func (r *reader) checkMatchConditions(conditions []string, pos diag.Position) {
	if len(conditions) == 0 {
		return // the compiler is slow to build
	}
	compiler := plugincel.NewCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	variables := plugincel.OptionalVariableDeclarations{HasAuthorizer: true}
	for _, condition := range conditions {
		expression := &matchconditions.MatchCondition{Expression: condition}
		result := compiler.CompileCELExpression(expression, variables, environment.NewExpressions)
		if result.Error == nil {
			continue
		}
		reason := result.Error.Detail
		if failed, ok := errors.AsType[*apiservercel.CompilationError](result.Error); ok {
			reason = failed.Issues.Errors()[0].Message
		}
		r.diags.Errorf(pos, "a server refuses the condition %q: %s", condition, reason).
			Fix(`write CEL that gives a bool, in quotes, as in matchConditions="request.userInfo.username != 'admin'"`)
	}
}

// ParseSelector returns a label selector as a manifest has it.
func ParseSelector(text string) (*metav1.LabelSelector, error) {
	parsed, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	selector := new(metav1.LabelSelector)
	for _, requirement := range parsed {
		operator, ok := operators[requirement.Operator()]
		if !ok {
			return nil, errors.New("a manifest cannot compare numbers")
		}
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: requirement.Key(), Operator: operator, Values: slices.Sorted(slices.Values(requirement.ValuesUnsorted())),
		})
	}
	return selector, nil
}
