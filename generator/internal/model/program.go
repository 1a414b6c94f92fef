package model

// ControllerRuntime is the module of kubebuilder's runtime.
const ControllerRuntime = "sigs.k8s.io/controller-runtime"

// Program is a file of the user's from which controllers are run, or should be.
type Program struct {
	// File is relative to the project's root, and ImportPath is that of its package.
	File, ImportPath string
	// Imports holds its name for each package that it imports.
	Imports map[string]string
	// Names are those that it uses, or that its package declares.
	Names map[string]bool
	// Host is nil unless it makes a manager of controller-runtime.
	Host *Host
	// SetsUp are the folders of the controllers and webhooks whose own Setup the project calls, in place of the list's.
	SetsUp []string
}

// Host is where a program makes a manager of controller-runtime.
type Host struct {
	Line int
	// Variable is the expression that holds the manager.
	Variable string
	// Unnamed is true if the program has yet to declare Variable, as when it returns the call's results.
	Unnamed bool
	// Return is the statement by which the function around it passes err on, or "" if it has none.
	Return string
	// Others are the project's other files that make one.
	Others []string
	// Namespaced is true if the project may narrow the manager's cache to some namespaces.
	Namespaced bool
}
