// Package podtemplate lays one Pod template over another. It works on JSON trees, so
// that a manager with no Pods links none of their types.
//
// It is no strategic merge patch. That would put a new sidecar before the main container,
// take TCP and UDP on one port for the same, and leave a variable with two sources.
package podtemplate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// list says how the items of a list are matched.
type list struct {
	// key is the field that each item must have. qualifier may be absent, and then is usual.
	key, qualifier, usual string
	// merged is false if an item takes the place of its match, whose fields it may exclude.
	merged bool
}

// listNamed reports false for a list that is replaced whole.
func listNamed(name string) (list, bool) {
	switch name {
	case "containers", "initContainers", "ephemeralContainers":
		return list{key: "name", merged: true}, true
	case "ports":
		return list{key: "containerPort", qualifier: "protocol", usual: "TCP", merged: true}, true
	case "env", "volumes", "imagePullSecrets", "schedulingGates", "resourceClaims", "claims":
		return list{key: "name"}, true
	case "volumeMounts":
		return list{key: "mountPath"}, true
	case "volumeDevices":
		return list{key: "devicePath"}, true
	case "hostAliases":
		return list{key: "ip"}, true
	case "topologySpreadConstraints":
		return list{key: "topologyKey", qualifier: "whenUnsatisfiable"}, true
	}
	return list{}, false
}

func (l list) identify(item any) string {
	object, _ := item.(jsontree.Object)
	qualifier, _ := object[l.qualifier].(string)
	return fmt.Sprint(object[l.key], "/", cmp.Or(qualifier, l.usual))
}

// Overlay returns ours with all that theirs has. It changes neither.
func Overlay(ours, theirs jsontree.Object) (jsontree.Object, error) {
	return mergeObjects("", ours, theirs)
}

func mergeObjects(path string, ours, theirs jsontree.Object) (jsontree.Object, error) {
	merged := jsontree.Object{}
	maps.Copy(merged, ours)
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		var err error
		switch value := theirs[name].(type) {
		case nil:
		case jsontree.Object:
			base, _ := ours[name].(jsontree.Object)
			merged[name], err = mergeObjects(path+"."+name, compatible(name, base, value), value)
		case []any:
			if len(value) == 0 {
				continue // as if its field had omitempty
			}
			base, _ := ours[name].([]any)
			merged[name] = value
			if l, ok := listNamed(name); ok {
				merged[name], err = l.merge(path+"."+name, base, value)
			}
		default:
			merged[name] = value
		}
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// compatible returns the part of our object that can stand beside theirs.
func compatible(name string, ours, theirs jsontree.Object) jsontree.Object {
	var exclusive []string
	switch name {
	case "livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop":
		exclusive = []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}
	case "seccompProfile", "appArmorProfile":
		if theirs["type"] != nil {
			return nil
		}
	}
	if !slices.ContainsFunc(exclusive, func(field string) bool { return theirs[field] != nil }) {
		return ours
	}
	ours = maps.Clone(ours)
	maps.DeleteFunc(ours, func(field string, _ any) bool { return slices.Contains(exclusive, field) && theirs[field] == nil })
	return ours
}

// merge keeps our order, and appends their new items.
func (l list) merge(path string, ours, theirs []any) ([]any, error) {
	merged := slices.Clone(ours)
	for i, item := range theirs {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		object, _ := item.(jsontree.Object)
		if object[l.key] == nil || object[l.key] == "" {
			return nil, fmt.Errorf("%s has no %s", itemPath, l.key)
		}
		at := l.lastMatch(merged, item)
		if at < 0 {
			at = len(merged)
			merged = append(merged, nil)
		}
		if !l.merged {
			merged[at] = item
			continue
		}
		base, _ := merged[at].(jsontree.Object)
		result, err := mergeObjects(itemPath, base, object)
		if err != nil {
			return nil, err
		}
		merged[at] = result
	}
	return merged, nil
}

// lastMatch returns the place of the item that counts, as the last of two variables does, or -1.
func (l list) lastMatch(items []any, item any) int {
	for i, other := range slices.Backward(items) {
		if l.identify(other) == l.identify(item) {
			return i
		}
	}
	return -1
}
