package marker

// Admits holds the arguments of +ctrlgen:admits.
type Admits struct {
	Kind           string `marker:"kind" help:"the kind, named as for a reconciler"`
	Default        bool   `marker:"default,optional" help:"call the method Default for each new or updated object. Default: false"`
	Validate       bool   `marker:"validate,optional" help:"call the method Validate for each new or updated object. Default: false"`
	ValidateDelete bool   `marker:"validateDelete,optional" help:"call the method ValidateDelete for each deletion. Default: false"`

	Name              string   `marker:"name,optional" help:"the webhook's name in its paths, its configuration and its metrics. Default: the name of its folder"`
	FailurePolicy     string   `marker:"failurePolicy,optional" help:"fail or ignore: what becomes of a request that gets no verdict. Default: fail"`
	Timeout           string   `marker:"timeout,optional" help:"how long the API server waits for a verdict, in whole seconds up to 30s. Default: 10s"`
	NamespaceSelector string   `marker:"namespaceSelector,optional" help:"a label selector for the namespaces whose objects it sees. Default: all, but for a built-in kind not kube-system and the manager's own"`
	ObjectSelector    string   `marker:"objectSelector,optional" help:"a label selector for the objects that it sees. Default: all"`
	MatchConditions   []string `marker:"matchConditions,optional" help:"CEL expressions in quotes, all of which a request must meet to be sent here. Default: none"`
}

// The values of failurePolicy.
const (
	PolicyFail   = "fail"
	PolicyIgnore = "ignore"
)
