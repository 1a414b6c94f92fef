package children

import (
	"fmt"
	"slices"
)

func (s *Set) may(verb string) bool { return slices.Contains(s.Verbs, verb) }

// Allows returns the error for a verb that the declaration does without.
func (s *Set) Allows(verb string) error {
	if s.may(verb) {
		return nil
	}
	return fmt.Errorf("controller %s may not %s %s: add %[2]s to the writes that it declares for these children",
		s.Label, verb, s.Cache.Resource())
}
