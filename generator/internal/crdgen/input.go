package crdgen

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// pathStep matches one step of a path such as .properties[spec].x-kubernetes-validations[0].rule.
var pathStep = regexp.MustCompile(`\.([^.\[]+)|\[([^\]]*)\]`)

// CheckInput warns of what the API server would refuse in the schemas of a CRD that is an input. That is no error: the
// types are right all the same, and the CRD is often another project's, written for a server of another version.
func CheckInput(crd *crdread.CRD, diags *diag.List) error {
	refusals, err := Refusals(crd.DeepCopy())
	for _, refusal := range withoutTotals(refusals) {
		_, path, inSchema := strings.Cut(refusal.Field, ".openAPIV3Schema")
		if !inSchema {
			continue
		}
		version := 0 // the server lifts what all versions share out of them
		if m := versionPath.FindStringSubmatch(refusal.Field); m != nil {
			version, _ = strconv.Atoi(m[1])
		}
		var steps []string
		for _, step := range pathStep.FindAllStringSubmatch(path, -1) {
			steps = append(steps, step[1]+step[2])
		}
		reason := refusal.Detail
		if reason == "" {
			reason = refusal.ErrorBody()
		}
		diags.Warnf(crd.SchemaPos(version, steps...), "the API server would refuse the CRD %s: %s", crd.Name, reason).
			Fix("mend the CRD before you install it; the Go types are not affected")
	}
	return err
}
