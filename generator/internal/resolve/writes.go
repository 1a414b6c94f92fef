package resolve

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// checkWrites reports the writes that do not suit the kind.
func (r *Resolver) checkWrites(b *model.Binding) {
	if slices.Contains(b.Writes, declare.WriteStatus) && !b.AllWrites && r.lacksStatus(b.Of) {
		r.diags.Errorf(b.At("writes"), "%s has no status", b.Of.Name).Fix("remove status from writes")
	}
	holders := []string{
		"persistentvolumeclaims.", "persistentvolumes.", "namespaces.", "customresourcedefinitions.apiextensions.k8s.io",
	}
	if b.Owns.Replace != "" && slices.Contains(holders, b.Of.CRDName()) {
		r.diags.Warnf(b.At("replace"), "replacing a %s can lose the data that it holds", b.Of.Name).
			Fix("remove the argument: a change that the server refuses is then an ImmutableError")
	}
}

// possibleWrites returns the declared ones, but for that of a status which the kind lacks.
func (r *Resolver) possibleWrites(b *model.Binding) []string {
	return slices.DeleteFunc(slices.Clone(b.Writes), func(write string) bool { return write == declare.WriteStatus && r.lacksStatus(b.Of) })
}

func (r *Resolver) lacksStatus(kind *model.Kind) bool { return !r.faultyAPI && kind.Status() == nil }
