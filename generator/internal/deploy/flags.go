package deploy

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// managers returns the container of each Deployment that runs under the manager's account.
func (s survey) managers() []corev1.Container {
	var containers []corev1.Container
	account := s.account()
	for _, file := range s.Manifests {
		isDeployment := func(o project.Object) bool { return o.Kind == "Deployment" }
		if !project.Within(file.Path, project.ConfigDir) || !slices.ContainsFunc(file.Objects, isDeployment) {
			continue
		}
		for _, document := range project.SplitDocuments(file.Content) {
			var deployment appsv1.Deployment
			err := yaml.Unmarshal(document.Text, &deployment)
			pod := deployment.Spec.Template.Spec
			if err != nil || deployment.Kind != "Deployment" || pod.ServiceAccountName != account.Name || len(pod.Containers) == 0 {
				continue
			}
			i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "manager" })
			containers = append(containers, pod.Containers[max(i, 0)])
		}
	}
	return containers
}

// flagValues returns the value of each use of a flag. A boolean one takes none from the next word.
func flagValues(container corev1.Container, name string, isBool bool) (values []string) {
	words := slices.Concat(container.Command, container.Args)
	for i, word := range words {
		flag, value, hasValue := strings.Cut(word, "=")
		switch {
		case flag != "--"+name && flag != "-"+name:
		case hasValue:
			values = append(values, value)
		case isBool:
			values = append(values, "true")
		case i+1 < len(words):
			values = append(values, words[i+1])
		}
	}
	return values
}

func namesCertDir(container corev1.Container) bool {
	dirs := flagValues(container, "webhook-cert-dir", false)
	return len(dirs) > 0 && dirs[len(dirs)-1] != ""
}

// securesMetrics reports whether a manager has --metrics-secure.
func (s survey) securesMetrics() bool {
	return slices.ContainsFunc(s.managers(), func(container corev1.Container) bool {
		isOn := false
		for _, value := range flagValues(container, "metrics-secure", true) {
			isOn, _ = strconv.ParseBool(value) // the manager reports a wrong one
		}
		return isOn
	})
}

// watchedNamespaces returns those of all managers together. There are none if one watches all, or gets its own from a variable.
func (s survey) watchedNamespaces() []string {
	var all []string
	for _, container := range s.managers() {
		var own []string
		for _, list := range flagValues(container, "namespace", false) {
			own = append(own, strings.Split(strings.ReplaceAll(list, " ", ""), ",")...)
			if list == "" {
				own = nil
			}
		}
		isUnknown := func(name string) bool { return validation.IsDNS1123Label(name) != nil }
		if len(own) == 0 || slices.ContainsFunc(own, isUnknown) {
			return nil
		}
		all = append(all, own...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
