package emit

import "github.com/ctrlgen/ctrlgen/generator/internal/project"

// Result is what one part of a run wants on disk. Only the plan acts on it.
type Result struct {
	Files []File
	// Owns are the places whose generated files go, unless the run has rendered them again.
	Owns []Claim
	// NextSteps say what the user must do by hand.
	NextSteps []string
	// Wiring says what to put into the user's program so that it runs the new controllers.
	Wiring string
	// Notes say how the meaning of a file changes that the run takes over.
	Notes []string
	// Stale are generated files that are out of date, and that the run does not write.
	Stale []string
}

// Add merges another result into r.
func (r *Result) Add(other Result) {
	r.Files = append(r.Files, other.Files...)
	r.Owns = append(r.Owns, other.Owns...)
	r.NextSteps = append(r.NextSteps, other.NextSteps...)
	r.Wiring += other.Wiring
	r.Notes = append(r.Notes, other.Notes...)
	r.Stale = append(r.Stale, other.Stale...)
}

// Own claims some generated files, each from the generator that wrote it.
func (r *Result) Own(files ...project.File) {
	for _, file := range files {
		r.Owns = append(r.Owns, Claim{Path: file.Path, Upstream: file.Author})
	}
}

// File is one rendered file, before it gets its header.
type File struct {
	// Path is relative to the project's root, with forward slashes.
	Path    string
	Content []byte
	// Once marks a file that is written only if absent, and is the user's from then on.
	Once bool
	// Verbatim marks a file such as go.mod, which gets no header and is written over whatever exists.
	Verbatim bool
	// Adopts is true if what exists at Path is known to be generated, although it has no header to show that.
	Adopts bool
}

// Claim is a file, or a folder of files, that an output owns. It never covers a file whose header does not name
// ctrlgen or Upstream.
type Claim struct {
	// Path is relative to the project's root, with forward slashes.
	Path string
	// Covers makes Path a folder, and chooses among the paths of the files below it.
	Covers func(path string) bool
	// Upstream is another generator whose files the output takes over.
	Upstream project.Author
}
