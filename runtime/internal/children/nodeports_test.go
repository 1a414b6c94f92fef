package children

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

func withSpec(t *testing.T, spec string) jsontree.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
	if err != nil {
		t.Fatal(err)
	}
	tree, err := jsontree.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestADryRunIsSparedOnlyThePortsThatReplacingFrees(t *testing.T) {
	live := withSpec(t, `healthCheckNodePort: 30002, ports: [{port: 53, nodePort: 30001}]`)
	for name, c := range map[string]struct{ desired, want string }{
		"ours and another's": {
			`type: NodePort, ports: [{port: 54, nodePort: 30001}, {port: 55, nodePort: 30009}]`,
			`type: NodePort, ports: [{port: 54}, {port: 55, nodePort: 30009}]`,
		},
		"two protocols": {
			`type: NodePort, ports: [{port: 53, nodePort: 30001}, {port: 53, protocol: UDP, nodePort: 30001}]`,
			`type: NodePort, ports: [{port: 53}, {port: 53, protocol: UDP}]`,
		},
		"asked for twice": {
			`type: NodePort, ports: [{port: 53, nodePort: 30001}, {port: 54, nodePort: 30001}]`,
			`type: NodePort, ports: [{port: 53}, {port: 54, nodePort: 30001}]`,
		},
		"a type with no node ports": {`ports: [{port: 53, nodePort: 30001}]`, `ports: [{port: 53, nodePort: 30001}]`},
		"a health check": {
			`type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30002`,
			`type: LoadBalancer, externalTrafficPolicy: Local`,
		},
		"a needless health check": {`type: LoadBalancer, healthCheckNodePort: 30002`, `type: LoadBalancer, healthCheckNodePort: 30002`},
	} {
		desired := withSpec(t, c.desired)
		if got := withoutHeldNodePorts(desired, live); !jsontree.Equal(got, withSpec(t, c.want)) {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
		if !jsontree.Equal(desired, withSpec(t, c.desired)) {
			t.Errorf("%s: the desired state was changed to %v", name, desired)
		}
	}
}
