package history

import "github.com/ctrlgen/ctrlgen/internal/shared/explanation"

// What each part takes in bytes beside its strings, with the spare room of the slice or map that holds it.
const (
	objectWeight = 512
	entryWeight  = 384
	partWeight   = 256 // a cause, a write, a waiting change or a tally
	fieldWeight  = 96
)

func (o *object) weigh() int {
	size := objectWeight + len(o.key.Namespace) + len(o.key.Name)
	for _, e := range o.entries {
		size += e.size
	}
	for _, c := range o.waiting {
		size += partWeight + len(c.cause.Key.Namespace) + len(c.cause.Key.Name) + weighFields(c.fields)
	}
	for _, t := range o.loops.tallies {
		size += partWeight + len(t.name) + len(t.path)
	}
	return size
}

func weighEntry(e explanation.Entry) int {
	size := entryWeight
	for _, cause := range e.Causes {
		size += partWeight + len(cause.Name) + weighFields(cause.Fields)
	}
	return size
}

func weighWrite(w explanation.Write) int { return partWeight + len(w.Name) + weighFields(w.Fields) }

func weighFields(fields explanation.Fields) (size int) {
	for _, field := range fields.List {
		size += fieldWeight + len(field.Path) + len(field.Writer)
	}
	return size
}
