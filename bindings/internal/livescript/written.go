package livescript

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

const (
	// A process remembers mostKept of the main script's writes, and tells the others of mostTold.
	mostKept, mostTold = 50_000, 1000
	// longestQuoted is how much of a write is kept as it is. A digest stands for the rest.
	longestQuoted = 60
)

// written has the distinct things that the main script has printed, written and reported since it read m.here.
// From then on it may write something else in each process, though only the first one's output appears.
// Before that, only times differ.
type written struct {
	seen    map[string]bool // nil until then
	inOrder []string
}

func (w *written) start() {
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
}

func (w *written) watching() bool { return w.seen != nil && len(w.seen) < mostKept }

func (w *written) add(text []byte) {
	if !w.watching() {
		return
	}
	key := string(text[:min(len(text), longestQuoted)])
	if len(text) > longestQuoted {
		key += fmt.Sprintf("%.8x", sha256.Sum256(text))
	}
	if !w.seen[key] && len(w.inOrder) < mostTold {
		w.inOrder = append(w.inOrder, key)
	}
	w.seen[key] = true
}

// noteLost quotes the first thing that another process's main script wrote and this one's did not.
func (j *Job) noteLost(words []lastWord) {
	for i, word := range words {
		lost := slices.IndexFunc(word.Written, func(key string) bool { return !j.written.seen[key] })
		if lost < 0 || !j.written.watching() {
			continue
		}
		text := word.Written[lost]
		if len(text) > longestQuoted {
			text = text[:longestQuoted] + "..."
		}
		j.runtime.Host.Note("the main script reads m.here, and what it wrote in %s's process alone is lost, such as %q; "+
			"only the first process speaks for it, so write that from the node, as in spmd", j.nameOf(j.group[i]), strings.TrimSpace(text))
		return
	}
}
