package kube

// AnnotationApplied is on a child, and holds a digest of the state that was last applied.
const AnnotationApplied = "ctrlgen.dev/applied"
