package config

// CRDs tunes the types made from CRD YAML.
type CRDs struct{}
