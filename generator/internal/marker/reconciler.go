package marker

import (
	"reflect"
	"slices"
	"strings"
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

// Filter holds the arguments that choose which updates start a reconcile, as predicates do.
type Filter struct {
	Trigger     []string `marker:"trigger,optional" help:"generation, labels, or both: only such an update starts a reconcile. Default: every update"`
	TriggerFunc string   `marker:"triggerFunc,optional" help:"a method or function func(old, new *Kind) bool, a predicate that lets more updates start a reconcile. Default: none"`
}

// Reconciles holds the arguments of +ctrlgen:reconciles.
type Reconciles struct {
	Cache
	Filter
	Status    bool     `marker:"status,optional" help:"save the status after each reconcile, and give Deps.SaveStatus. Default: false"`
	Ready     string   `marker:"ready,optional" help:"the condition that follows the outcome of each reconcile; implies status. Default: none"`
	Stalled   bool     `marker:"stalled,optional" help:"keep the condition Stalled too, which tells Flux and Helm that an object has failed for good; needs ready. Default: false"`
	Finalizer string   `marker:"finalizer,optional" help:"the finalizer to keep, such as example.com/cleanup; needs the method Finalize. Default: none"`
	Deleted   bool     `marker:"deleted,optional" help:"call the method Deleted with a deleted object's last state. Default: false"`
	Writes    []string `marker:"writes,optional" help:"what the kind's client in Deps may send: any of create;update;patch;delete, or all. Default: nothing"`
}

// StalledCondition is the type of the condition that the argument stalled keeps.
const StalledCondition = "Stalled"

// Owns holds the arguments of +ctrlgen:owns.
type Owns struct {
	Cache
	Filter
	ByLabel      bool     `marker:"byLabel,optional" help:"link children by label, for those in another scope or that outlive their owner. Default: by owner reference"`
	TakeOver     bool     `marker:"takeOver,optional" help:"Apply takes over the fields of the Create or Update that set a child's owner reference, and removes those that it does not list. Default: they stay, with a warning"`
	TakeOverFrom []string `marker:"takeOverFrom,optional" help:"field managers whose fields Apply takes over in that way, such as helm;kubectl-edit. Default: none"`

	Replace       string   `marker:"replace,optional" help:"orphan, background or foreground: Apply deletes a child whose immutable field changed, with that propagation policy, and creates it anew. orphan keeps a workload's Pods. Default: an ImmutableError"`
	Writes        []string `marker:"writes,optional" help:"the verbs that the role grants and the methods may use: any of create;patch;delete. Default: all"`
	Unstructured  bool     `marker:"unstructured,optional" help:"the children are unstructured objects, so the kind needs no Go type. Default: false"`
	Plural        string   `marker:"plural,optional" help:"the resource of an unstructured kind that is not built in or among the inputs. Default: the kind's plural in lower case"`
	ClusterScoped bool     `marker:"clusterScoped,optional" help:"such a kind has no namespace. Default: false"`

	Ready     bool   `marker:"ready,optional" help:"the owner's ready condition waits until these children are ready, by the rules of kstatus. Default: false"`
	Prune     bool   `marker:"prune,optional" help:"a Reconcile that returns Done deletes the children that it neither applied nor ensured. Default: false"`
	Adopt     bool   `marker:"adopt,optional" help:"children record their owner's kind and name, and Apply and Ensure take back an orphan that records this owner's. Default: false"`
	AdoptFunc string `marker:"adoptFunc,optional" help:"a method or function func(owner *Owner, obj *Kind) bool that accepts other objects with no owner; implies adopt. Default: none"`
}

// Watches holds the arguments of +ctrlgen:watches.
type Watches struct {
	Cache
	Filter
	Ref          []string `marker:"ref,optional" help:"paths in the reconciled object that hold a watched object's name, such as .spec.volumes[].secretName"`
	RefNamespace []string `marker:"refNamespace,optional" help:"the path that holds its namespace: one for all refs, or one for each. Default: the reconciled object's namespace"`
	Map          string   `marker:"map,optional" help:"a method or function func(*Kind) ([]ctrl.Key, error) that names the objects to reconcile"`
	Writer
}

// Reads holds the arguments of +ctrlgen:reads.
type Reads struct {
	Cache
	Writer
}

// Writer holds the argument by which a kind that is watched or read can be written too.
type Writer struct {
	Writes []string `marker:"writes,optional" help:"gives Deps a client of the kind, which may send any of create;update;patch;delete;status, or all. Default: no client"`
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
	Wait       bool   `marker:"wait,optional" help:"start no reconcile until that controller's caches are synced. Default: false"`
}

// Options holds the arguments of +ctrlgen:options.
type Options struct {
	Name            string `marker:"name,optional" help:"the controller's name in logs, metrics, events and its children's label. Default: the name of its folder"`
	Workers         int    `marker:"workers,optional" help:"how many reconciles run at once. Default: the manager's --workers"`
	Timeout         string `marker:"timeout,optional" help:"how long one reconcile may take. Default: 5m"`
	Resync          string `marker:"resync,optional" help:"how often every object is reconciled, or 0 for never. Default: the manager's --resync"`
	Backoff         string `marker:"backoff,optional" help:"the delay before the first retry, which then doubles as a rate limit for each object. Default: 10ms"`
	MaxBackoff      string `marker:"maxBackoff,optional" help:"the longest delay between retries. Default: 5m"`
	LeaderElection  bool   `marker:"leaderElection,optional" help:"false runs the controller on every replica. Default: true"`
	FinishBacklog   bool   `marker:"finishBacklog,optional" help:"on shutdown, work off the queue within the grace period. Default: false"`
	DeletedAttempts int    `marker:"deletedAttempts,optional" help:"how often Deleted is tried for one object. Default: 15"`
	FieldManager    string `marker:"fieldManager,optional" help:"the field manager of the controller's writes. Default: from its name"`
	Clientsets      bool   `marker:"clientsets,optional" help:"false leaves Kube and Clientset out of Deps, for a smaller binary. Default: true"`
}

// OwnPrefix starts the markers of ctrlgen's own dialect.
const OwnPrefix = "+ctrlgen:"

// Role is the name of a reconciler's marker, without the prefix.
type Role string

// The markers of a reconciler.
const (
	RoleReconciles Role = "reconciles"
	RoleOwns       Role = "owns"
	RoleWatches    Role = "watches"
	RoleReads      Role = "reads"
	RoleIndex      Role = "index"
	RoleUses       Role = "uses"
	RoleOptions    Role = "options"
	// RoleAdmits makes a type a webhook, which can also have RoleReads.
	RoleAdmits Role = "admits"
)

// Role returns the word after the prefix, which may be misspelt. It returns false for a marker of another dialect, and
// for one of ctrlgen's that describes a kind.
func (m Marker) Role() (Role, bool) {
	word, own := strings.CutPrefix(m.Text, OwnPrefix)
	if end := strings.IndexAny(word, ":=, \t"); end >= 0 {
		word = word[:end]
	}
	return Role(word), own && !slices.Contains(OwnKindMarkers(), word) && OwnPrefix+word != "+"+Ignore
}

// OwnKindMarkers lists the words after the prefix that describe a kind, not a reconciler.
func OwnKindMarkers() []string { return []string{"controller", "kind", "conversion", "convert"} }

// Syntax describes a marker of a reconciler.
type Syntax struct {
	Role Role
	// Example holds typical arguments.
	Example string

	arguments reflect.Type
	help      string
}

// Syntaxes returns the markers of a reconciler.
func Syntaxes() []Syntax {
	return []Syntax{
		{
			RoleReconciles, "kind=Widget,ready=Ready,finalizer=shop.example.com/cleanup", reflect.TypeFor[Reconciles](),
			"Makes a struct the reconciler of a kind.",
		},
		{
			RoleOwns, "kind=core/v1.ConfigMap", reflect.TypeFor[Owns](),
			"Declares children: a cache of them, a reconcile when one changes, and Apply, Ensure, Delete and Prune.",
		},
		{
			RoleWatches, "kind=core/v1.Secret,ref=.spec.secretName,metadataOnly=true", reflect.TypeFor[Watches](),
			"Starts a reconcile when another object changes.",
		},
		{
			RoleReads, "kind=core/v1.Node", reflect.TypeFor[Reads](),
			"Declares a synced cache that starts no reconcile. A webhook gets a reader that asks the API server instead.",
		},
		{RoleIndex, "name=PodsByNode,on=Pods,by=nodeOf", reflect.TypeFor[Index](), "Indexes a declared cache."},
		{RoleUses, "controller=site", reflect.TypeFor[Uses](), "Gives the Enqueue and Synced of another controller."},
		{
			RoleOptions, "workers=8,timeout=30s", reflect.TypeFor[Options](),
			"Sets one controller's name, workers, timing and leader election.",
		},
		{
			RoleAdmits, "kind=Widget,default=true,validate=true", reflect.TypeFor[Admits](),
			"Makes a struct an admission webhook for a kind. Its lookups are declared with reads, which then needs no cache.",
		},
	}
}

// Parameter is an argument of a reconciler's marker, with the struct field that holds its value.
type Parameter struct {
	Argument
	Field reflect.StructField
}

// Parameters returns the marker's arguments, in order.
func (s Syntax) Parameters() []Parameter {
	var all []Parameter
	for _, field := range reflect.VisibleFields(s.arguments) {
		if !field.Anonymous {
			name, option, _ := strings.Cut(field.Tag.Get("marker"), ",")
			all = append(all, Parameter{Argument{Name: name, Help: field.Tag.Get("help"), Required: option == ""}, field})
		}
	}
	return all
}

// argumentsOf describes the fields of a struct of arguments.
func argumentsOf(t reflect.Type) []Argument {
	var arguments []Argument
	for _, parameter := range (Syntax{arguments: t}).Parameters() {
		arguments = append(arguments, parameter.Argument)
	}
	return arguments
}

func reconcilerEntries() []Entry {
	var entries []Entry
	for _, s := range Syntaxes() {
		entry := Entry{
			Name:      OwnPrefix[1:] + string(s.Role),
			Targets:   Reconciler,
			Example:   ":" + s.Example,
			Help:      s.help,
			Delegated: true,
		}
		switch s.Role {
		case RoleAdmits:
			entry.Targets = Webhook
		case RoleReads:
			entry.Targets |= Webhook
		}
		entry.Arguments = argumentsOf(s.arguments)
		entries = append(entries, entry)
	}
	return inDialect(Ctrlgen, entries)
}
