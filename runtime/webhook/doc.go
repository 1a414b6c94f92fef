// Package webhook serves admission webhooks from a manager: typed functions that default and validate objects.
//
// Every replica serves them, from before its caches are filled until the last caller has gone elsewhere. The replicas
// make, share and rotate their certificate, and keep it in the webhook configurations, unless they are given files.
//
// Prefer a schema's defaults and CEL rules, which need no running code. A webhook is for what needs a lookup, or Go.
package webhook
