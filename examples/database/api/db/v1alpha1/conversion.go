package v1alpha1

import (
	"math"

	"k8s.io/apimachinery/pkg/api/resource"
)

const gibibyte = 1 << 30

// StorageToHub returns a number of gibibytes as a quantity.
func StorageToHub(gb int32) resource.Quantity {
	return *resource.NewQuantity(int64(gb)*gibibyte, resource.BinarySI)
}

// StorageFromHub rounds up. The exact size is kept on the object, and holds until somebody changes the number.
func StorageFromHub(storage resource.Quantity) int32 {
	gb := math.Ceil(storage.AsApproximateFloat64() / gibibyte)
	return int32(min(max(gb, 1), math.MaxInt32))
}
