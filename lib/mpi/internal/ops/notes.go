package ops

import "fmt"

// Notes keeps one note of each kind, with the first place that called for it.
type Notes struct {
	kinds map[string]bool
	list  []string
}

// Add notes something at a place, unless there is already a note with this format.
func (n *Notes) Add(file string, line int, format string, args ...any) {
	if n.kinds[format] {
		return
	}
	if n.kinds == nil {
		n.kinds = map[string]bool{}
	}
	n.kinds[format] = true
	n.list = append(n.list, Place(file, line)+": "+fmt.Sprintf(format, args...))
}

// List returns the notes, oldest first.
func (n *Notes) List() []string { return n.list }
