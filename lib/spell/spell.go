// Package spell suggests the name that a user probably meant.
package spell

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxListed = 12
	// No real name is this long, and comparing costs the product of the lengths.
	maxCompared = 200
)

// Hint is the end of an error message about an unknown name: the nearest of the valid names,
// and the others too when none is close. It starts with "; ", or is empty if there are none.
func Hint(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	name = fold(name[:min(len(name), maxCompared)])
	best, least := "", 0
	for i, candidate := range valid {
		folded := fold(candidate)
		distance := 2 * levenshtein.ComputeDistance(name, folded)
		if len(name) > 2 && strings.Contains(folded, name) {
			distance = min(distance, 3)
		}
		if i == 0 || distance < least {
			best, least = candidate, distance
		}
	}
	if least <= max(4, len(name)) && least < 2*len(name) || len(valid) > maxListed {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return "; use one of " + strings.Join(valid, ", ")
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
