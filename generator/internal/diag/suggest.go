package diag

import (
	"slices"
	"strings"
)

// Closest returns the candidate that word is most likely a misspelling of, or "" if none is near.
func Closest(word string, candidates []string) string {
	best, bestDistance := "", min(max(len(word)/3, 1), 3)+1
	for _, c := range slices.Sorted(slices.Values(candidates)) {
		if d := Distance(word, c); d < bestDistance {
			best, bestDistance = c, d
		}
	}
	return best
}

// Choose is the remedy for a word that is not among the candidates: the nearest one, or else all of them.
func Choose(word string, candidates []string) string {
	if c := Closest(word, candidates); c != "" {
		return "did you mean " + c + "?"
	}
	return "use one of: " + strings.Join(candidates, ", ")
}

// Distance is the number of typing errors between two words, whatever their case.
func Distance(a, b string) int { return distance(strings.ToLower(a), strings.ToLower(b)) }

// distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	before, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		before, previous, row = previous, row, before
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitution := previous[j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			row[j] = min(previous[j]+1, row[j-1]+1, substitution)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], before[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
