package crdschema

import (
	"fmt"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// buildToSize builds a CRD with the descriptions that ctrlgen.yaml asks for, and says so if it is too large.
func (b *builder) buildToSize(kinds []*model.Kind) (definition, bool) {
	const (
		// kubectl apply keeps the whole object in an annotation, and adds a little to it.
		applyLimit = 256<<10 - 128
		// etcd takes 1.5 MiB in a request, and the server adds a status and managed fields.
		storeLimit = 1536<<10 - 8<<10
	)
	choices := []string{config.DescribeAll, config.DescribeOwn, config.DescribeNone}
	setting := b.settings.Descriptions.Value
	choices = choices[max(slices.Index(choices, setting), 0):]
	def, ok := b.build(kinds, choices[0])
	if !ok || len(def.JSON) <= applyLimit {
		return def, ok
	}

	remedy, smallest := "", def
	for _, choice := range choices[1:] {
		smallest, _ = b.build(kinds, choice)
		if len(smallest.JSON) <= applyLimit {
			if setting == config.DescribeToFit {
				return smallest, true
			}
			remedy = fmt.Sprintf(
				"put `crd: {descriptions: fit}` in %s, which drops imported descriptions first; with `%s` it is %d KiB\nor ",
				config.FileName,
				choice,
				len(smallest.JSON)>>10,
			)
			break
		}
	}
	if setting == config.DescribeToFit && len(def.JSON) > storeLimit {
		def = smallest
	}
	switch size := len(def.JSON); {
	case size <= storeLimit:
		b.warnf(kinds[0].Pos(), "the CRD of %s is %d KiB, and `kubectl apply` takes at most 256 KiB", kinds[0].Kind, size>>10).
			Fix("%sinstall it with `kubectl apply --server-side`", remedy)
	case len(smallest.JSON) <= storeLimit:
		b.errorf(kinds[0].Pos(), "the CRD of %s is %d KiB, and the API server stores at most 1.5 MiB", kinds[0].Kind, size>>10).
			Fix("put `crd: {descriptions: fit}` in %s, which drops imported descriptions first", config.FileName)
	default:
		b.errorf(kinds[0].Pos(), "the CRD of %s is %d KiB, and the API server stores at most 1.5 MiB", kinds[0].Kind, size>>10).
			Fix("refer to large parts by name, or\n%s", cutRemedy)
	}
	return def, true
}
