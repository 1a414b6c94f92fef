package crdtypes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// mergeTags returns the struct tags for what markers cannot say of how server-side apply merges a field: the rules of
// a type that exists already, and those of the lists and maps within a list or a map. path leads from the field to s.
// The rules are in the Go types because a run need not read the YAML.
func mergeTags(s *shape, path string) []string {
	v := s.schema
	switch {
	case v == nil:
		return nil
	case s.ofResource:
		return metadataTags(path)
	case s.is(labelSelector) && isAtomic(v):
		return nil
	case s.is(labelSelector) && isLabelSelector(v):
		expressions := v.Properties["matchExpressions"]
		return slices.Concat(
			mergeTag(path, "granular"),
			containerTags(new(v.Properties["matchLabels"]), path+".matchLabels"),
			containerTags(&expressions, path+".matchExpressions"),
			containerTags(expressions.Items.Schema, path+".matchExpressions[]"),
			containerTags(new(expressions.Items.Schema.Properties["values"]), path+".matchExpressions[].values"),
		)
	case s.form == leaf && isAtomic(v):
		return mergeTag(path, "atomic")
	case s.is(rawJSON) && v.XEmbeddedResource:
		return metadataTags(path + ".metadata")
	case s.elem == nil:
		return nil
	}

	var tags []string
	if path != "" { // the field's markers say this
		tags = containerTags(v, path)
	}
	if s.form == dictionary && !isAtomic(v) || listType(v) == "map" {
		tags = append(tags, mergeTags(s.elem, path+"[]")...)
	}
	return tags
}

// containerTags returns a tag for a list that is not atomic, or a map that is.
func containerTags(v *schema, path string) []string {
	switch {
	case isAtomic(v):
		return mergeTag(path, "atomic")
	case listType(v) == "set":
		return mergeTag(path, "set")
	case listType(v) == "map" && len(v.XListMapKeys) > 0 && !slices.ContainsFunc(v.XListMapKeys, isInexpressible):
		return mergeTag(path, "map,"+strings.Join(v.XListMapKeys, ","))
	}
	return nil
}

func isInexpressible(key string) bool { return !jsonform.ValidKey(key) }

// metadataTags describes the metadata of an embedded resource, which a server merges like that of any object.
func metadataTags(path string) []string {
	return slices.Concat(mergeTag(path+".finalizers", "set"), mergeTag(path+".ownerReferences", "map,uid"))
}

func mergeTag(path, rule string) []string {
	return []string{"merge" + path + ":" + strconv.Quote(rule)}
}

func listType(v *schema) string {
	if v.XListType == nil {
		return ""
	}
	return *v.XListType
}
