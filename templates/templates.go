// Package templates embeds the text templates that ctrlgen renders, laid out like the files they make.
// Their names and content are not part of ctrlgen's API.
package templates

import "embed"

// FS holds every template, under its path in this folder.
//
//go:embed all:*
var FS embed.FS
