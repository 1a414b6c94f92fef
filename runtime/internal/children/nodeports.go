package children

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// withoutHeldNodePorts returns a copy of a Service that does not ask for the node ports which live holds. Deleting live
// frees them, but a dry run finds them taken. It leaves those that the server would refuse even then: one that the
// Service's type has no use for, and one that is asked for twice.
func withoutHeldNodePorts(service, live jsontree.Object) jsontree.Object {
	service = runtime.DeepCopyJSON(service)
	spec := jsontree.Member(service, "spec")
	if spec["type"] != "NodePort" && spec["type"] != "LoadBalancer" {
		return service
	}
	held := nodePortsOf(live)
	// The protocols of one port may share a node port.
	portOf := map[int64]int64{}
	for _, port := range portsOf(spec) {
		number, _ := port["port"].(int64)
		nodePort, _ := port["nodePort"].(int64)
		if held.Has(nodePort) {
			held.Delete(nodePort)
			portOf[nodePort] = number
		}
		if first, ok := portOf[nodePort]; ok && first == number {
			delete(port, "nodePort")
		}
	}
	healthCheck, _ := spec["healthCheckNodePort"].(int64)
	if held.Has(healthCheck) && spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local" {
		delete(spec, "healthCheckNodePort")
	}
	return service
}

func nodePortsOf(service jsontree.Object) sets.Set[int64] {
	spec, _ := service["spec"].(jsontree.Object)
	numbers := sets.New[int64]()
	if number, ok := spec["healthCheckNodePort"].(int64); ok {
		numbers.Insert(number)
	}
	for _, port := range portsOf(spec) {
		if number, ok := port["nodePort"].(int64); ok {
			numbers.Insert(number)
		}
	}
	return numbers
}

func portsOf(spec jsontree.Object) (ports []jsontree.Object) {
	items, _ := spec["ports"].([]any)
	for _, item := range items {
		if port, ok := item.(jsontree.Object); ok {
			ports = append(ports, port)
		}
	}
	return ports
}
