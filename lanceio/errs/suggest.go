package errs

import (
	"fmt"
	"strings"
)

// maxSuggestLen bounds the quadratic comparison of names.
const maxSuggestLen = 256

// Suggest returns `; did you mean "x"?` for the known name nearest to name,
// ready to end a message, or "" when none is near.
func Suggest(name string, known []string) string {
	if len(name) > maxSuggestLen {
		return ""
	}
	want := []rune(strings.ToLower(name))
	best, limit := "", max(2, len(want)/3+1)
	for _, candidate := range known {
		if len(candidate) > maxSuggestLen {
			continue
		}
		if d := editDistance(want, []rune(strings.ToLower(candidate))); d <= limit && d < len(want) {
			best, limit = candidate, d-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i, x := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j, y := range b {
			if x != y {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
