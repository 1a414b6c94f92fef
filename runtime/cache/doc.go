// Package cache keeps local, typed copies of the API server's objects.
//
// A [Source] says what to hold: [Whole] objects, their [Metadata], or a
// [Projected] type of your own, narrowed by namespace and selectors. Equal
// sources share one cache and one watch. Controllers open their sources
// themselves; a program with none uses a [Set].
//
// Objects are decoded one at a time, so one that does not decode is reported
// by name and stops nothing else, and whole objects never pile up ahead of a
// projection. A cache that lacks a permission or a CRD says so, and keeps
// trying. Cached objects have no managedFields.
package cache
