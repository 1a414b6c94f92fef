package crdschema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// pathStep matches one step of a path such as .properties[spec].x-kubernetes-validations[0].rule.
var pathStep = regexp.MustCompile(`\.([^.\[]+)|\[([^\]]*)\]`)

// CheckInputs warns of what the API server would refuse in the CRDs that the API's types are made from. That is no
// error: the types are right all the same, and the CRD is often another project's, written for another server version.
func CheckInputs(crds []*crdread.CRD, api *model.API, diags *diag.List) error {
	for _, crd := range crds {
		if !slices.ContainsFunc(api.Resources, func(r *model.Resource) bool { return r.CRDName() == crd.Name }) {
			continue
		}
		if err := checkInput(crd, diags); err != nil {
			return err
		}
	}
	return nil
}

func checkInput(crd *crdread.CRD, diags *diag.List) error {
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
			Fix("fix the CRD before you install it; the Go types are not affected")
	}
	return err
}
