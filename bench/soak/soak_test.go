package main

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	soakv1 "github.com/ctrlgen/ctrlgen/bench/soak/orders/api/soak/v1"
	"github.com/ctrlgen/ctrlgen/bench/soak/orders/store"
)

func TestSoakFailsWhenSomethingIsBroken(t *testing.T) {
	for mistake, want := range map[string]string{
		"lease":      "ran twice at once",
		"record":     "has leaked",
		"goroutines": "its goroutines grew",
		"heap":       "its heap grew",
	} {
		t.Run(mistake, func(t *testing.T) {
			t.Setenv("TMPDIR", t.TempDir()) // A failed soak keeps its folder.
			// After other kinds a cache may pause for longer than this patience.
			o := options{
				seed: 1, kinds: "delayed reply,lagging watch,panic", faults: 100, overlap: 3, spare: 1024,
				limit: 10 * time.Minute, patience: 15 * time.Second, mistake: mistake,
			}
			err := run(t.Context(), o, t.Output())
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("got %v, want a failure with %q", err, want)
			}
		})
	}
}

func TestPlanFollowsFromTheSeedAndHasEveryKind(t *testing.T) {
	type step struct {
		kind string
		seed uint64
	}
	steps := func(seed uint64) (all []step) {
		p, err := newPlan(seed, kinds(), 1000, 20)
		if err != nil {
			t.Fatal(err)
		}
		for i, round := range [][]fault{p.failover, p.warmUp, p.endurance} {
			for _, f := range round {
				if f.steady && i == 0 {
					t.Errorf("%s comes while leaders die", f.name)
				}
				all = append(all, step{f.name, f.seed})
				if f.fatal && i > 0 {
					t.Errorf("%s would end a process that must endure", f.name)
				}
			}
		}
		return all
	}
	if !reflect.DeepEqual(steps(1), steps(1)) || reflect.DeepEqual(steps(1), steps(2)) {
		t.Error("the plan is not a function of the seed")
	}
	short, err := newPlan(1, kinds(), 200, 2)
	if err != nil {
		t.Fatal(err)
	}
	if slices.ContainsFunc(short.failover, func(f fault) bool { return f.alone }) {
		t.Error("a kind that comes once may meet only a new process")
	}
	counts := map[string]int{}
	for _, s := range steps(1) {
		counts[s.kind]++
	}
	for _, k := range kinds() {
		if counts[k.name] < 20 && !k.alone || counts[k.name] < 5 {
			t.Errorf("%s comes %d times", k.name, counts[k.name])
		}
	}
	if n := len(steps(1)); n != 1000 {
		t.Errorf("the plan has %d faults", n)
	}
}

func TestPlanHasOnlyTheChosenKinds(t *testing.T) {
	chosen, err := chooseKinds("etcd restore, new default")
	if err != nil {
		t.Fatal(err)
	}
	p, err := newPlan(1, chosen, 5, 1)
	if err != nil {
		t.Fatal(err)
	}
	all := slices.Concat(p.failover, p.warmUp, p.endurance)
	other := func(f fault) bool { return f.name != "etcd restore" && f.name != "new default" }
	if len(all) != 5 || slices.ContainsFunc(all, other) {
		t.Errorf("the plan is %v", all)
	}
	if _, err := chooseKinds("restore"); err == nil || !strings.Contains(err.Error(), "etcd restore") {
		t.Errorf("an unknown kind gives %v", err)
	}
}

func converged() state {
	owned := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{UID: "u", Controller: new(true)}}}
	}
	return state{
		orders: []soakv1.Order{{
			ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "u", Generation: 2, Finalizers: []string{"ours"}},
			Spec:       soakv1.OrderSpec{Parts: 1, Text: "t"},
			Status: soakv1.OrderStatus{RecordID: "r", ObservedGeneration: 2, Conditions: []metav1.Condition{
				{Type: "Ready", Status: metav1.ConditionTrue, ObservedGeneration: 2},
			}},
		}},
		configMaps: []corev1.ConfigMap{{ObjectMeta: owned("a.0"), Data: map[string]string{"text": "t"}}},
		secrets:    []corev1.Secret{{ObjectMeta: owned("a"), Data: map[string][]byte{"password": []byte("p")}}},
		records:    map[string]store.Record{"r": {Order: "a", UID: "u", Generation: 2, Text: "t", Password: "p"}},
	}
}

func TestAuditFindsEachKindOfDamage(t *testing.T) {
	if findings := converged().audit(); findings != nil {
		t.Fatalf("a converged state has the findings %q", findings)
	}
	for want, damage := range map[string]func(*state){
		"stuck on its finalizer":    func(s *state) { s.orders[0].DeletionTimestamp = new(metav1.Now()) },
		"has the finalizers":        func(s *state) { s.orders[0].Finalizers = nil },
		"not ready at generation 2": func(s *state) { s.orders[0].Status.Conditions[0].Status = metav1.ConditionFalse },
		"not ready at generation 3": func(s *state) { s.orders[0].Generation++ },
		"ConfigMap a.1 is missing":  func(s *state) { s.orders[0].Spec.Parts++ },
		"ConfigMap a.0 has leaked":  func(s *state) { s.configMaps[0].OwnerReferences[0].UID = "predecessor" },
		`ConfigMap a.0 says "x"`:    func(s *state) { s.configMaps[0].Data["text"] = "x" },
		`ConfigMap a.0 says ""`:     func(s *state) { s.configMaps[0].Data = nil },
		`says "t", not "t!"`:        func(s *state) { s.orders[0].Spec.Suffix = "!" },
		"Secret a is missing":       func(s *state) { s.secrets = nil },
		"Secret a has leaked":       func(s *state) { s.orders = nil },
		"the record of a is":        func(s *state) { s.secrets[0].Data["password"] = []byte("again") },
		"record s of a is doubled":  func(s *state) { s.records["s"] = s.records["r"] },
		"record r of a has leaked":  func(s *state) { s.orders = nil },
	} {
		s := converged()
		damage(&s)
		if got := strings.Join(s.audit(), "\n"); !strings.Contains(got, want) {
			t.Errorf("got %q, want a finding with %q", got, want)
		}
	}
}

func TestARewindExcusesOnlyWhatARestoreExplains(t *testing.T) {
	s, err := store.Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	put := func(order string, generation int64, password string) error {
		return s.Put(order, store.Record{Order: order, UID: types.UID(order), Generation: generation, Password: password})
	}
	err = errors.Join(
		put("kept", 3, "p"), put("undone", 3, "p"),
		s.BeginRewind([]types.UID{"undone"}), put("kept", 2, "p"), put("undone", 3, "q"), put("kept", 2, "q"),
		s.EndRewind(), put("kept", 1, "q"),
	)
	if err != nil {
		t.Fatal(err)
	}
	const want = "kept: its password was made twice\nkept: a reconcile saw generation 1 after another saw 2"
	if err := s.Complaints(); err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestStoreComplains(t *testing.T) {
	for want, misuse := range map[string]func(store.Store) error{
		"saw generation 1 after another saw 2": func(s store.Store) error { return s.Put("r", store.Record{Generation: 1, Password: "p"}) },
		"password was made twice":              func(s store.Store) error { return s.Put("r", store.Record{Generation: 3, Password: "q"}) },
		"ran twice at once": func(s store.Store) error {
			defer s.Enter("a")()
			s.Enter("a")()
			return nil
		},
	} {
		s, err := store.Create(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		s.Enter("a")()
		if err := errors.Join(s.Put("r", store.Record{Generation: 2, Password: "p"}), s.Complaints(), misuse(s)); err != nil {
			t.Fatal(err)
		}
		if err := s.Complaints(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a complaint with %q", err, want)
		}
	}
}
