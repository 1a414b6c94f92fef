package declare

import (
	"reflect"

	"sigs.k8s.io/controller-tools/pkg/markers"
)

// Cache holds the arguments that reconciles, owns, watches and reads have in common.
type Cache struct {
	Kind          string `marker:"kind" help:"the kind: Widget or shop.example.com/v1.Widget of the inputs, a built-in one such as apps/v1.Deployment, or import/path.Type"`
	Name          string `marker:"name,optional" help:"the field of Deps, needed where a kind is declared twice. Default: the kind's plural, as in ConfigMaps"`
	Namespace     string `marker:"namespace,optional" help:"the one namespace to cache, or * for all. Default: the manager's --namespace"`
	Selector      string `marker:"selector,optional" help:"a label selector, in quotes if it has a comma. Default: none"`
	FieldSelector string `marker:"fieldSelector,optional" help:"a field selector, in quotes if it has a comma. Default: none"`
	Project       string `marker:"project,optional" help:"a func(*Kind) (*Small, error) whose result is cached in place of the object. Default: none"`
	MetadataOnly  bool   `marker:"metadataOnly,optional" help:"cache metadata alone; Live reads a whole object. Default: false"`
	PageSize      int    `marker:"pageSize,optional" help:"how many objects one LIST request asks for. Default: the manager's --page-size"`
	Optional      bool   `marker:"optional,optional" help:"the kind's CRD may be missing, and the cache is then empty. Default: false"`
}

// Filter holds the arguments that choose which updates start a pass.
type Filter struct {
	Trigger     []string `marker:"trigger,optional" help:"generation, labels, or both: only such an update starts a pass. Default: every update"`
	TriggerFunc string   `marker:"triggerFunc,optional" help:"a method or function func(old, new *Kind) bool that lets more updates start a pass. Default: none"`
}

// Reconciles holds the arguments of +ctrlgen:reconciles.
type Reconciles struct {
	Cache
	Filter
	Status    bool     `marker:"status,optional" help:"save the status after each pass, and give Deps.SaveStatus. Default: false"`
	Ready     string   `marker:"ready,optional" help:"the condition that follows each pass's outcome; implies status. Default: none"`
	Finalizer string   `marker:"finalizer,optional" help:"the finalizer to keep, such as example.com/cleanup; needs the method Finalize. Default: none"`
	Deleted   bool     `marker:"deleted,optional" help:"call the method Deleted with a deleted object's last state. Default: false"`
	Writes    []string `marker:"writes,optional" help:"what the kind's client in Deps may send: any of create;update;patch;delete, or all. Default: nothing"`
}

// Owns holds the arguments of +ctrlgen:owns.
type Owns struct {
	Cache
	Filter
	ByLabel bool `marker:"byLabel,optional" help:"link children by label, for those in another scope or that outlive their owner. Default: by owner reference"`
}

// Watches holds the arguments of +ctrlgen:watches.
type Watches struct {
	Cache
	Filter
	Ref          []string `marker:"ref,optional" help:"paths in the reconciled object that hold a watched object's name, such as .spec.volumes[].secretName"`
	RefNamespace []string `marker:"refNamespace,optional" help:"the path that holds its namespace: one for all refs, or one for each. Default: the reconciled object's namespace"`
	Map          string   `marker:"map,optional" help:"a method or function func(*Kind) ([]ctrl.Key, error) that names the objects to reconcile"`
}

// Index holds the arguments of +ctrlgen:index.
type Index struct {
	Name string `marker:"name" help:"the field of Deps, such as PodsByNode"`
	On   string `marker:"on,optional" help:"the field of Deps whose cache is indexed. Default: the reconciled kind's"`
	By   string `marker:"by" help:"a method or function func(*Kind) []string that gives an object's values"`
}

// Uses holds the arguments of +ctrlgen:uses.
type Uses struct {
	Controller string `marker:"controller" help:"the name of another controller of the project"`
	Name       string `marker:"name,optional" help:"the field of Deps. Default: as in SiteController"`
	Wait       bool   `marker:"wait,optional" help:"start no pass until that controller's caches are synced. Default: false"`
}

// Options holds the arguments of +ctrlgen:options.
type Options struct {
	Name            string `marker:"name,optional" help:"the controller's name in logs, metrics, events and its children's label. Default: the name of its folder"`
	Workers         int    `marker:"workers,optional" help:"how many passes run at once. Default: the manager's --workers"`
	Timeout         string `marker:"timeout,optional" help:"how long one pass may take. Default: 5m"`
	Resync          string `marker:"resync,optional" help:"how often every object gets a pass, or 0 for never. Default: the manager's --resync"`
	Backoff         string `marker:"backoff,optional" help:"the delay before the first retry. Default: 10ms"`
	MaxBackoff      string `marker:"maxBackoff,optional" help:"the longest delay between retries. Default: 5m"`
	LeaderElection  bool   `marker:"leaderElection,optional" help:"false runs the controller on every replica. Default: true"`
	FinishBacklog   bool   `marker:"finishBacklog,optional" help:"on shutdown, work off the queue within the grace period. Default: false"`
	DeletedAttempts int    `marker:"deletedAttempts,optional" help:"how often Deleted is tried for one object. Default: 15"`
	FieldManager    string `marker:"fieldManager,optional" help:"the field manager of the controller's writes. Default: from its name"`
	Clientsets      bool   `marker:"clientsets,optional" help:"false leaves Kube and Clientset out of Deps, for a smaller binary. Default: true"`
}

// Role is a marker's name without its prefix.
type Role string

// The markers of a reconciler.
const (
	RoleReconciles Role = "reconciles"
	RoleOwns       Role = "owns"
	RoleWatches    Role = "watches"
	RoleReads      Role = "reads"
	roleIndex      Role = "index"
	roleUses       Role = "uses"
	roleOptions    Role = "options"
)

type syntax struct {
	role             Role
	arguments        reflect.Type
	summary, example string
}

func syntaxes() []syntax {
	return []syntax{
		{RoleReconciles, reflect.TypeFor[Reconciles](), "makes a struct the reconciler of a kind", "kind=Widget,ready=Ready,finalizer=shop.example.com/cleanup"},
		{RoleOwns, reflect.TypeFor[Owns](), "declares children: a cache of them, a pass when one changes, and Apply, Ensure, Delete and Prune", "kind=core/v1.ConfigMap"},
		{RoleWatches, reflect.TypeFor[Watches](), "starts a pass when another object changes", "kind=core/v1.Secret,ref=.spec.secretName,metadataOnly=true"},
		{RoleReads, reflect.TypeFor[Cache](), "declares a synced cache that starts no pass", "kind=core/v1.Node"},
		{roleIndex, reflect.TypeFor[Index](), "indexes a declared cache", "name=PodsByNode,on=Pods,by=nodeOf"},
		{roleUses, reflect.TypeFor[Uses](), "gives the Enqueue and Synced of another controller", "controller=site"},
		{roleOptions, reflect.TypeFor[Options](), "sets one controller's name, workers, timing and leader election", "workers=8,timeout=30s"},
	}
}

// fields returns a marker's arguments, in order.
func (s syntax) fields() []reflect.StructField {
	var fields []reflect.StructField
	for _, field := range reflect.VisibleFields(s.arguments) {
		if !field.Anonymous {
			fields = append(fields, field)
		}
	}
	return fields
}

// Definition describes a marker in controller-tools' terms. The keys of Help.FieldHelp are Go field names, as theirs are.
type Definition struct {
	*markers.Definition
	Help *markers.DefinitionHelp
}

// Definitions returns the markers of a reconciler, for help and for suggestions. [Read] does the parsing, and also takes
// a switch without "=true".
func Definitions() []Definition {
	var all []Definition
	for _, s := range syntaxes() {
		help := &markers.DefinitionHelp{
			Category:     "Controller",
			DetailedHelp: markers.DetailedHelp{Summary: s.summary, Details: "Example: " + prefix + string(s.role) + ":" + s.example},
			FieldHelp:    map[string]markers.DetailedHelp{},
		}
		fields := s.fields()
		for _, field := range fields {
			help.FieldHelp[field.Name] = markers.DetailedHelp{Summary: field.Tag.Get("help")}
		}
		flat := reflect.Zero(reflect.StructOf(fields)).Interface()
		all = append(all, Definition{markers.Must(markers.MakeDefinition(prefix[1:]+string(s.role), markers.DescribesType, flat)), help})
	}
	return all
}
