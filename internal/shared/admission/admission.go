// Package admission holds what the generator, the runtime, the test harness and ctrlgen dev must agree on for a project's
// webhooks to be reached. It sends no request.
package admission

// File holds a project's webhook configurations, from its root.
const File = "config/admission/configurations.yaml"

// Port is where a manager serves webhooks by default.
const Port = 9443

// JoinedPort is that of a manager inside controller-runtime's, whose own webhooks may have Port.
const JoinedPort = 9444

// DefaultPath returns where a webhook's defaulter is served.
func DefaultPath(webhook string) string { return "/default/" + webhook }

// ValidatePath returns where its validator is.
func ValidatePath(webhook string) string { return "/validate/" + webhook }

// ConvertPath returns where the conversion of a CRD is.
func ConvertPath(crd string) string { return "/convert/" + crd }

// StatusLeftovers is the field of a status in which a conversion keeps what that version lacks of it.
const StatusLeftovers = "conversionLeftovers"
