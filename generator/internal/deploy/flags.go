package deploy

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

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
	return slices.ContainsFunc(s.managers(), func(manager deployment) bool {
		isOn := false
		for _, value := range flagValues(manager.container(), "metrics-secure", true) {
			isOn, _ = strconv.ParseBool(value) // the manager reports a wrong one
		}
		return isOn
	})
}

// namespaces returns those of its --namespace, as they are written.
func (d deployment) namespaces() []string {
	var names []string
	for _, list := range flagValues(d.container(), "namespace", false) {
		names = append(names, strings.Split(strings.ReplaceAll(list, " ", ""), ",")...)
		if list == "" {
			names = nil
		}
	}
	return names
}

func isNoNamespace(name string) bool { return validation.IsDNS1123Label(name) != nil }

// watchedNamespaces returns those of all managers together. There are none if one watches all, or gets its own from a variable.
func (s survey) watchedNamespaces() []string {
	var all []string
	for _, manager := range s.managers() {
		own := manager.namespaces()
		if len(own) == 0 || slices.ContainsFunc(own, isNoNamespace) {
			return nil
		}
		all = append(all, own...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// checkNamespaces warns of a mistyped name, which would widen the roles to the whole cluster.
func (s survey) checkNamespaces(diags *diag.List) {
	for _, manager := range s.managers() {
		for _, name := range manager.namespaces() {
			if isNoNamespace(name) && !strings.Contains(name, "$") {
				diags.Warnf(diag.Position{Filename: s.Abs(manager.file)}, "--namespace has %q, which is no namespace's name, so the rules hold in all", name).
					Fix("use lower-case letters, digits and dashes, with commas between the names")
			}
		}
	}
}
