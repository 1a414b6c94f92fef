// Package conversion converts custom objects between the versions of their kind, and migrates the stored ones.
//
// One version is the hub, and each other says only how it differs from that. Objects are converted as JSON, so absent and
// zero stay apart. What the other version cannot hold is kept on the object, and comes back with the next conversion.
//
// ctrlgen generates the calls of this package from the marker +ctrlgen:conversion.
package conversion
