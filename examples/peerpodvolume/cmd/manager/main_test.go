package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/examples/peerpodvolume/api/confidentialcontainers/v1alpha1"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

func TestBinaryKeepsOneFileForEachVolume(t *testing.T) {
	env, dir := ctrltest.StartServer(t), filepath.Join(t.TempDir(), "state")
	waitForFiles := func(want string) {
		t.Helper()
		env.Eventually(func() error {
			entries, err := os.ReadDir(dir)
			got := ""
			for _, entry := range entries {
				content, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // it may just have gone
				got += entry.Name() + ": " + string(content)
			}
			if got != want {
				return fmt.Errorf("the files are %q, want %q", got, want)
			}
			return err
		})
	}
	create := func(namespace, name, id string) *v1alpha1.PeerpodVolume {
		volume := &v1alpha1.PeerpodVolume{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		volume.Spec.VolumeID = &id
		env.Create(volume)
		return volume
	}
	create(env.NewNamespace(), "elsewhere", "vol-0")
	create(env.Namespace, "empty", "")
	volume := create(env.Namespace, "data", "../vol-1")

	process := exampletest.Exec(t, exampletest.Build(t), env.Kubeconfig(), "--namespace="+env.Namespace, "--state-dir="+dir)
	waitForFiles(`data: {"volumeID":"../vol-1"}` + "\n")
	env.Update(volume, func() { volume.Spec.VolumeID = new("vol-2") })
	waitForFiles(`data: {"volumeID":"vol-2"}` + "\n")
	env.Delete(volume)
	waitForFiles("")
	process.Terminate()
}
