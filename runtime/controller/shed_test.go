package controller_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
)

// Tenant is a kind whose status has a schema.
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              WidgetSpec   `json:"spec"`
	Status            TenantStatus `json:"status"`
}

type TenantStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	Note       string             `json:"note,omitempty"`
	Hint       string             `json:"hint,omitempty"`
	Cloud      Account            `json:"cloud,omitzero"`
	Accounts   []Account          `json:"accounts,omitempty"`
}

type Account struct {
	ID    string `json:"id,omitempty"`
	State string `json:"state,omitempty"`
	Log   string `json:"log,omitempty"`
}

func (t *Tenant) DeepCopyObject() runtime.Object { return fields.Clone(t) }

var tenants = cache.Kind[*Tenant]{
	Group: testGroup, Version: "v1", Kind: "Tenant", Resource: "tenants", Namespaced: true, StatusSubresource: true,
}

const (
	accountSchema = `{"type":"object","properties":{"id":{"type":"string"},"log":{"type":"string"},"state":{"type":"string","enum":["up"]}}}`
	tenantSchema  = `{"type":"object","x-kubernetes-validations":[{"rule":"!has(self.status) || !has(self.status.hint)"}],
	"properties":{
		"spec":{"type":"object","x-kubernetes-preserve-unknown-fields":true},
		"status":{"type":"object","x-kubernetes-validations":[{"rule":"!has(self.note)"}],"properties":{
			"note":{"type":"string"},"hint":{"type":"string"},
			"cloud":` + accountSchema + `,"accounts":{"type":"array","items":` + accountSchema + `},
			"conditions":{"type":"array","items":{"type":"object","required":["reason"],"x-kubernetes-preserve-unknown-fields":true,
				"properties":{"reason":{"type":"string","minLength":1}}}}}}}}`
)

func TestG16OnlyTheRefusedValueIsDropped(t *testing.T) {
	for name, c := range map[string]struct {
		spoil   func(*TenantStatus)
		dropped string
	}{
		"beside an ID":              {func(s *TenantStatus) { s.Cloud.State = "moving" }, "status.cloud.state is"},
		"in a list":                 {func(s *TenantStatus) { s.Accounts[1].State = "moving" }, "status.accounts[1].state is"},
		"a rule on status":          {func(s *TenantStatus) { s.Note = "x" }, "status.note is"},
		"a rule on the whole":       {func(s *TenantStatus) { s.Hint = "x" }, "status.hint is"},
		"several":                   {func(s *TenantStatus) { s.Note, s.Hint = "x", "x" }, "status.hint is"},
		"a fault that hides a rule": {func(s *TenantStatus) { s.Cloud.State, s.Note = "moving", "x" }, "status.note is"},
		"too large, in a list": {
			func(s *TenantStatus) { s.Accounts[1].Log = strings.Repeat("x", 1600<<10) },
			"status.accounts[1].log is",
		},
		"a condition": {
			func(s *TenantStatus) { s.Conditions = []metav1.Condition{{Type: "Busy", Status: "True"}} },
			"status.conditions[0] is",
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				crd, schema := crdOf(tenants), new(apiextensionsv1.JSONSchemaProps)
				e.must(json.Unmarshal([]byte(tenantSchema), schema))
				crd.Spec.Versions[0].Schema.OpenAPIV3Schema = schema
				e.must(e.cluster.ApplyCRDs(e.Context(), crd))

				var made journal[string]
				p := e.process()
				controller.New(p.Group, "tenant", cache.Whole(tenants, cache.Options{}), controller.Spec[*Tenant]{
					Ready: "Ready", Options: noRetry,
					Reconcile: func(_ context.Context, t *Tenant) (ctrl.Result, error) {
						if t.Status.Cloud.ID == "" || len(t.Status.Accounts) == 0 {
							t.Status.Cloud.ID = fmt.Sprint("id-", made.add(t.Name))
							t.Status.Accounts = []Account{{ID: "a"}, {ID: "b"}}
						}
						if t.Spec.Size == 1 {
							c.spoil(&t.Status) // and nothing clears it
						}
						return ctrl.Done(), nil
					},
				})
				create(e, tenants, "a", `{"spec":{"size":1}}`)
				p.start()
				e.equal("at first", get(e, tenants, "a").Status.Conditions[0].Status, metav1.ConditionFalse)

				patch(e, tenants, "a", `{"spec":{"size":2}}`)
				p.settle()
				got := get(e, tenants, "a").Status
				e.equal("conditions", len(got.Conditions), 1)
				e.equal("at last", got.Conditions[0].Status, metav1.ConditionTrue)
				got.Conditions = nil
				e.equal("the rest", got, TenantStatus{Cloud: Account{ID: "id-1"}, Accounts: []Account{{ID: "a"}, {ID: "b"}}})
				e.equal("the drop is logged", e.logged("An unsaved status was dropped", c.dropped), true)
			})
		})
	}
}
