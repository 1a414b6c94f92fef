package store

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/resourceversion"
)

func TestVersionsAreOrderedAsKubernetesOrdersThem(t *testing.T) {
	versions := []string{"", "0", "1", "01", "9", "10", "19", "-1", "+1", "1a", "1 ", "٣", "18446744073709551615", "118446744073709551616"}
	for _, a := range versions {
		for _, b := range versions {
			want, err := resourceversion.CompareResourceVersion(a, b)
			if got, ok := compareVersions(a, b); got != want || ok != (err == nil) {
				t.Errorf("%q against %q: got %d, %t; want %d, %v", a, b, got, ok, want, err)
			}
		}
	}
}
