package model

import (
	"go/token"
	"go/types"
	"strings"
	"time"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Controller is a reconciler whose declarations are resolved.
type Controller struct {
	*declare.Controller
	// Bindings starts with the reconciled kind.
	Bindings []*Binding
	Indexes  []Index
	Peers    []Peer
	Timing   Timing
}

// Reconciled returns the binding of the kind that the controller reconciles.
func (c *Controller) Reconciled() *Binding { return c.Bindings[0] }

// Binding is a declared cache.
type Binding struct {
	*declare.Use
	// Of is the kind. It is nil after an error.
	Of *Kind
	// Field is its name in Deps.
	Field string
	// Client is the name in Deps of the client of a kind that is watched or read, if it declares writes.
	Client string
	// Projection is nil for a cache of whole objects or of metadata.
	Projection        *Projection
	Predicate, Mapper Function
	Refs              []Ref
	// Adopter is the function that accepts ownerless objects as children.
	Adopter Function
	// ListerExpanded is true if the user has added methods to the kind's generated lister.
	ListerExpanded bool
}

// Whole reports whether the cache holds whole objects.
func (b *Binding) Whole() bool { return b.Project == "" && !b.MetadataOnly }

// IsReconciled reports whether this is the cache of the controller's own kind.
func (b *Binding) IsReconciled() bool { return b.Role == marker.RoleReconciles }

// IsOwned reports whether the cache holds children.
func (b *Binding) IsOwned() bool { return b.Role == marker.RoleOwns }

// GoType returns the package and the name of the type of a whole object.
func (b *Binding) GoType() (importPath, name string) {
	if b.Owns.Unstructured {
		return UnstructuredPackage, "Unstructured"
	}
	return b.Of.Package.PkgPath, b.Of.Name
}

// Function is a method of the reconciler, or a function of its package. The zero value is none.
type Function struct {
	Name     string
	IsMethod bool
}

// Projection is a function from an object to a smaller type.
type Projection struct {
	FuncPackage, FuncName string
	// TypePackage and TypeName are those of the type that its result points to.
	TypePackage, TypeName string
	// Type is that type as far as syntax shows it, or nil.
	Type types.Type
}

// Ref holds the paths at which a reconciled object names a watched one. Namespace may be empty.
type Ref struct{ Name, Namespace string }

// Index is a declared index of a cache.
type Index struct {
	Field string
	On    *Binding
	By    Function
}

// Peer is another controller that a controller uses.
type Peer struct {
	Field, Name string
	// Wait is true if the peer's caches must be synced first.
	Wait bool
}

// Timing holds a controller's lengths of time. Those that are not declared are zero.
type Timing struct {
	Timeout, Resync, Backoff, MaxBackoff time.Duration
	NeverResync                          bool
}

// Manager is the program that runs the project's controllers.
type Manager struct {
	// List is the package that lists them, which may not exist yet. ListName is its name.
	List     *source.Package
	ListName string
	// Controllers are those that the list can import. Any other is for a program of the user's to set up.
	Controllers []*Controller
	Webhooks    []*Webhook
	// Converter is the package that declares the conversions, or nil. ConverterName is its name, and ConverterVisible
	// holds the folders of the controllers and webhooks that can import it.
	Converter        *source.Package
	ConverterName    string
	ConverterVisible map[string]bool
	// NewMain is the path of its main.go if the project has no such program yet, or else "".
	NewMain string
	// Hosted is true if the project's only managers are controller-runtime's, which it deploys by its own manifests.
	Hosted bool
	// Joins is true if the list can be set up with such a manager.
	Joins bool
	// JoinsWithCertDir is true if the project calls manager.Join itself, with a certificate for the webhooks.
	JoinsWithCertDir bool
	// Unwired is the user's program if that does not run the list, or else nil.
	Unwired *Program
}

// ExportedName turns a name such as pod-index into PodIndex.
func ExportedName(name string) string {
	var out string
	for word := range strings.FieldsFuncSeq(name, func(c rune) bool { return c == '-' || c == '.' }) {
		out += strings.ToUpper(word[:1]) + word[1:]
	}
	if !token.IsExported(out) {
		return "X" + out
	}
	return out
}
