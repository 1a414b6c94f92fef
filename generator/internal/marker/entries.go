package marker

import (
	"reflect"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/rbac"
	"sigs.k8s.io/controller-tools/pkg/webhook"
)

// KindNames holds the arguments of +ctrlgen:kind, for a kind whose name cannot be that of its Go type.
type KindNames struct {
	Name string
	List string `marker:",optional"`
}

// Ignore is the name of the marker that silences a warning.
const Ignore = "ctrlgen:ignore"

func switchValues() []string { return []string{"", "true", "false"} }

func inDialect(dialect string, entries []Entry) []Entry {
	for i := range entries {
		entries[i].Dialect = dialect
	}
	return entries
}

func ownEntries() []Entry {
	return inDialect(Ctrlgen, []Entry{
		{Name: "ctrlgen:controller", Targets: Type, values: switchValues(),
			Help: "Makes the type a kind, and writes a reconciler for it if it has none."},
		{Name: "ctrlgen:kind", Targets: Kind, Example: `:name="postgresql",list="postgresqlList"`, definition: define("ctrlgen:kind", KindNames{}),
			Help: "Names the kind and its list on the wire, where that cannot be the name of the Go type."},
		{Name: ConversionName, Targets: Kind, Example: ":migrate=true", definition: define(ConversionName, Conversion{}), Arguments: argumentsOf(reflect.TypeFor[Conversion]()),
			Help: "Makes this version the hub, and has the manager convert the kind's other versions through it. It needs no argument."},
		{Name: ConvertName, Targets: Field, Example: ":hub=className", definition: define(ConvertName, Convert{}), Arguments: argumentsOf(reflect.TypeFor[Convert]()),
			Help: "Says how a field differs in the hub: by its name or place, by its shape, or both."},
		{Name: Ignore, Targets: Anywhere, Example: `="can never store"`, Delegated: true,
			Help: "Silences the warnings that have these words, of the comment that it is in and of the line below that. " +
				"With no words, all of them. It works in YAML too."},
	})
}

func kindEntries() []Entry {
	return inDialect(ControllerTools, []Entry{
		{Name: "groupName", Targets: Package, Example: "=shop.example.com", Help: "Names the API group. Both dialects read it."},
		{Name: "versionName", Targets: Package, Example: "=v1beta1", Help: "Names the API version. Default: the package's name."},
		{Name: "kubebuilder:skip", Targets: Package, Help: "Gives the package no CRDs. Its types are kinds only by +genclient or +ctrlgen:controller."},
		{Name: "kubebuilder:object:root", Targets: Type, Example: "=true", values: switchValues(),
			Help: "Makes the type a runtime.Object, and a kind if it embeds ObjectMeta. With false, it is known not to be one."},
		{Name: "kubebuilder:object:generate", Targets: Package | Type, Example: "=true", values: switchValues(),
			Help: "Turns deep copy methods on or off. The types that a kind is built from get them unasked."},
		{Name: "kubebuilder:resource", Targets: Kind, Example: ":path=widgets,shortName=wd,scope=Cluster",
			Help: "Sets the plural (path), the singular, short names, categories and the scope (Namespaced or Cluster)."},
		{Name: "kubebuilder:subresource:status", Targets: Kind, Help: "Has the status written through an endpoint of its own."},
		{Name: "kubebuilder:subresource:scale", Targets: Kind, Example: ":specpath=.spec.replicas,statuspath=.status.replicas",
			Help: "Lets kubectl scale and autoscalers resize the object."},
		{Name: "kubebuilder:printcolumn", Targets: Kind, Example: `:name="Size",type=integer,JSONPath=".spec.size"`, Help: "Adds a column to kubectl get."},
		{Name: "kubebuilder:selectablefield", Targets: Kind, Example: `:JSONPath=".spec.color"`, Help: "Lets field selectors use a field."},
		{Name: "kubebuilder:metadata", Targets: Kind, Example: `:labels="team=shop"`, Help: "Puts labels and annotations on the CRD."},
		{Name: "kubebuilder:storageversion", Targets: Kind, Help: "Picks the version that is stored. A kind with several versions needs it on one."},
		{Name: "kubebuilder:skipversion", Targets: Kind, Help: "Leaves this version out of the CRD. It keeps its client."},
		{Name: "kubebuilder:unservedversion", Targets: Kind, Help: "Keeps this version in the CRD, but the server does not offer it."},
		{Name: "kubebuilder:deprecatedversion", Targets: Kind, Example: `:warning="use v2"`, Help: "Has the server warn whoever uses this version."},
	})
}

func schemaEntries() []Entry {
	entries := []Entry{
		{Name: "Minimum", Example: "=1", Help: "The lowest number allowed."},
		{Name: "Maximum", Example: "=100", Help: "The highest number allowed."},
		{Name: "ExclusiveMinimum", Example: "=true", Help: "Refuses the minimum itself."},
		{Name: "ExclusiveMaximum", Example: "=true", Help: "Refuses the maximum itself."},
		{Name: "MultipleOf", Example: "=5", Help: "What the number must be divisible by."},
		{Name: "MinLength", Example: "=1", Help: "The fewest characters in a string."},
		{Name: "MaxLength", Example: "=63", Help: "The most characters in a string. It also bounds the cost of CEL rules."},
		{Name: "Pattern", Example: "=`^[a-z]{1,8}$`", Help: "A regular expression, in Go's syntax, that the string must match."},
		{Name: "MinItems", Example: "=1", Help: "The fewest items in a list."},
		{Name: "MaxItems", Example: "=16", Help: "The most items in a list. It also bounds the cost of CEL rules."},
		{Name: "UniqueItems", Example: "=false", Help: "The API server refuses true. Use +listType=set."},
		{Name: "MinProperties", Example: "=1", Help: "The fewest keys in a map or a struct."},
		{Name: "MaxProperties", Example: "=16", Help: "The most keys in a map or a struct. It also bounds the cost of CEL rules."},
		{Name: "Enum", Example: "=Small;Large", Help: "The only values allowed."},
		{Name: "Format", Example: "=date-time", Help: "An OpenAPI format that the value must have."},
		{Name: "Type", Example: "=string", values: []string{"array", "boolean", "integer", "number", "object", "string", ""},
			Help: "The JSON type, for a Go type that has its own MarshalJSON."},
		{Name: "XValidation", Example: `:rule="self.min <= self.max",message="min is above max"`, Help: "A CEL rule that the value must pass."},
		{Name: "XIntOrString", Help: "Allows an integer or a string."},
		{Name: "XEmbeddedResource", Help: "Has the value checked as a whole object, with apiVersion, kind and metadata."},
		{Name: "XPreserveUnknownFields", Help: "The same as +kubebuilder:pruning:PreserveUnknownFields."},
	}
	for i, e := range entries {
		entries[i].Name, entries[i].Targets = validation+e.Name, Type|Field
		e.Name, e.Targets, e.Help = validation+"items:"+e.Name, Type|Field, "As +"+validation+e.Name+", for each item of a list."
		entries = append(entries, e)
	}
	lists, merges := []string{"atomic", "map", "set"}, []string{"atomic", "granular"}
	return inDialect(ControllerTools, append(entries, []Entry{
		{Name: "optional", Targets: Field, Help: "The field may be absent. One with omitempty or omitzero may be anyway."},
		{Name: "required", Targets: Field, Help: "The field must be present, whatever its tag."},
		{Name: "nullable", Targets: Field, Help: "The field may be null."},
		{Name: "default", Targets: Field, Example: `="small"`, Shared: true, Help: "The value, in JSON, that the server gives an absent field."},
		{Name: "kubebuilder:default", Targets: Field, Example: "=3", Help: "The value that the server gives an absent field. It wins over +default."},
		{Name: "kubebuilder:example", Targets: Field, Example: "=3", Help: "An example value for the schema."},
		{Name: "kubebuilder:title", Targets: Type | Field, Example: `="Size"`, Help: "A title for the schema."},
		{Name: "kubebuilder:externalDocs", Targets: Type | Field, Example: `:url="https://example.com/docs"`, Help: "A link from the schema to more documentation."},
		{Name: "kubebuilder:pruning:PreserveUnknownFields", Targets: Type | Field, Help: "Keeps keys that the schema does not name."},
		{Name: validation + "Optional", Targets: Package | Field, Help: "As +optional. On a package, it is the default of every field."},
		{Name: validation + "Required", Targets: Package | Field, Help: "As +required. On a package it changes nothing."},
		{Name: validation + "Schemaless", Targets: Field, Help: "Takes no schema from the field's Go type. Use it with PreserveUnknownFields."},
		{Name: validation + "EmbeddedResource", Targets: Field, Help: "The same as +" + validation + "XEmbeddedResource."},
		{Name: validation + "ExactlyOneOf", Targets: Type, Example: "=file;url", Help: "Exactly one of these keys of a struct must be set."},
		{Name: validation + "AtMostOneOf", Targets: Type, Example: "=file;url", Help: "At most one of these keys of a struct may be set."},
		{Name: validation + "AtLeastOneOf", Targets: Type, Example: "=file;url", Help: "At least one of these keys of a struct must be set."},
		{Name: "listType", Targets: Type | Field, Example: "=map", values: lists, Help: "How server-side apply merges a list: atomic (the default), set or map."},
		{Name: "listMapKey", Targets: Type | Field, Example: "=name", Help: "A key that tells the items of a +listType=map apart. Repeat it for several."},
		{Name: "mapType", Targets: Type | Field, Example: "=atomic", values: merges, Help: "How server-side apply merges a map: granular (the default) or atomic."},
		{Name: "structType", Targets: Type | Field, Example: "=atomic", values: merges, Help: "As +mapType, for a struct."},
		{Name: "k8s:enum", Targets: Type, Help: "Allows only the constants that the package declares of this string type."},
		{Name: "k8s:optional", Targets: Field, Shared: true, Help: "The same as +optional."},
		{Name: "k8s:required", Targets: Field, Shared: true, Help: "As +required, and the value may not be empty."},
		{Name: "k8s:immutable", Targets: Field, Shared: true, Help: "The field cannot change once it is set."},
		{Name: "k8s:minimum", Targets: Field, Example: "=1", Shared: true, Help: "The same as +" + validation + "Minimum."},
		{Name: "k8s:maximum", Targets: Field, Example: "=100", Shared: true, Help: "The same as +" + validation + "Maximum."},
		{Name: "k8s:maxItems", Targets: Field, Example: "=16", Shared: true, Help: "The same as +" + validation + "MaxItems."},
		{Name: "k8s:listType", Targets: Type | Field, Example: "=map", values: lists, Help: "The same as +listType."},
		{Name: "k8s:listMapKey", Targets: Type | Field, Example: "=name", Help: "The same as +listMapKey."},
	}...))
}

func otherEntries() []Entry {
	const onRequest = " Its manifest is written where webhookManifests in ctrlgen.yaml asks for it."
	return inDialect(ControllerTools, []Entry{
		{Name: "kubebuilder:rbac", Targets: Anywhere, Example: ":groups=apps,resources=deployments,verbs=get;list", definition: rbac.RuleDefinition, Delegated: true,
			Help: "Adds a rule to the manager's role, beside those that controllers' declarations bring."},
		{Name: "kubebuilder:webhook", Targets: Anywhere, definition: webhook.ConfigDefinition, Help: "Declares an admission webhook." + onRequest,
			Example: strings.Join([]string{
				":name=check.example.com", "path=/check", "mutating=false", "failurePolicy=fail", "sideEffects=None",
				"groups=shop.example.com", "resources=widgets", "verbs=create", "versions=v1", "admissionReviewVersions=v1",
			}, ",")},
		{Name: "kubebuilder:webhookconfiguration", Targets: Anywhere, Example: ":mutating=true,name=shop", definition: webhook.WebhookConfigDefinition,
			Help: "Names a webhook configuration." + onRequest},
		{Name: "kubebuilder:ac:generate", Targets: Package | Type, Example: "=true", values: switchValues(),
			Help: "Asks controller-gen for apply configurations. ctrlgen follows it with `clients: {kinds: marked}`, and otherwise warns of false."},
		{Name: "kubebuilder:ac:output:package", Targets: Package, Example: "=applyconfiguration",
			Help: "Where controller-gen puts apply configurations. ctrlgen follows paths.applyconfiguration in ctrlgen.yaml, and warns."},
	})
}

func codeGeneratorEntries() []Entry {
	return inDialect(CodeGenerator, []Entry{
		{Name: "genclient", Targets: Type, Help: "Makes the type a kind. If it has a Status field, that is a subresource."},
		{Name: "genclient:nonNamespaced", Targets: Kind, Help: "Makes the kind cluster-scoped."},
		{Name: "genclient:noStatus", Targets: Kind, Help: "Leaves out UpdateStatus and ApplyStatus, and the subresource unless a kubebuilder marker asks for it."},
		{Name: "genclient:noVerbs", Targets: Kind, Help: "Gives the client no standard methods."},
		{Name: "genclient:readonly", Targets: Kind, Help: "Gives the client only Get, List and Watch."},
		{Name: "genclient:onlyVerbs", Targets: Kind, Example: "=get,list,watch",
			Help: "Gives the client only these of create, update, updateStatus, delete, deleteCollection, get, list, watch, patch, apply and applyStatus."},
		{Name: "genclient:skipVerbs", Targets: Kind, Example: "=deleteCollection", Help: "Leaves these verbs out of the client."},
		{Name: "genclient:method", Targets: Kind, Example: "=GetScale,verb=get,subresource=scale,result=k8s.io/api/autoscaling/v1.Scale",
			Help: "Adds a method to the client. After its name come verb, and if need be subresource, input and result."},
		{Name: "resourceName", Targets: Kind, Example: "=widgets", Help: "Sets the plural."},
		{Name: "groupGoName", Targets: Package, Example: "=Shop", Help: "Starts the group's Go names, as in ShopV1. Default: the group's first label."},
		{Name: "k8s:deepcopy-gen", Targets: Package | Type, Example: "=package", values: append(switchValues(), "package", "package,register"),
			Help: "Turns deep copy methods on for a package, or on (true) or off (false) for a type."},
		{Name: "k8s:deepcopy-gen:interfaces", Targets: Type, Example: "=k8s.io/apimachinery/pkg/runtime.Object",
			Help: "Adds a DeepCopy<Name> method for each of these interfaces."},
		{Name: "k8s:deepcopy-gen:nonpointer-interfaces", Targets: Type, Example: "=true", values: switchValues(), Lenient: true,
			Help: "Gives those methods a value receiver."},
		{Name: "k8s:register-gen", Targets: Package, Example: "=false", values: switchValues(), Lenient: true,
			Help: "ctrlgen writes only the symbols of registration that the package lacks. With false, it warns if there are any."},
		{Name: "k8s:applyconfiguration-gen", Targets: Package, Example: "=false", values: switchValues(), Lenient: true,
			Help: "ctrlgen writes apply configurations for every kind or for none. With false, it warns unless they are skipped."},
		{Name: "k8s:client-gen", Targets: Package, Example: "=false", values: switchValues(), Help: "With false, the package gets no client outputs."},
		{Name: "k8s:lister-gen", Targets: Package, Example: "=false", values: switchValues(), Help: "With false, the package gets no listers and no informers."},
		{Name: "k8s:informer-gen", Targets: Package, Example: "=false", values: switchValues(), Help: "With false, the package gets no informers."},
		{Name: "k8s:openapi-model-package", Targets: Package, Example: "=com.example.shop.v1", Help: "The prefix of the kinds' names in the fake clientset's schema."},
	})
}
