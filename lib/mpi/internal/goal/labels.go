package goal

import (
	"bytes"
	"slices"
	"strconv"
)

// labels finds the operations of one block by name. Generators number theirs, as l1, l2 and so on, and those take four bytes each.
type labels struct {
	// The first numbered label is stem and then first. numbered has the operations of that and of those above it, counting from 1.
	stem     []byte
	first    int
	numbered []int32
	others   map[string]int32
}

func (l *labels) reset() {
	if l.numbered = l.numbered[:0]; len(l.others) > 0 {
		l.others = nil
	}
}

// split divides a name into a stem and a number with no leading zero.
func split(name []byte) (stem []byte, number int, ok bool) {
	end := len(name)
	for scale := 1; end > 0 && isDigit(name[end-1]) && scale < 1e9; scale *= 10 {
		end--
		number += int(name[end]-'0') * scale
	}
	return name[:end], number, end == len(name)-1 || end < len(name) && name[end] != '0'
}

// numberedAs is the operation whose label is the stem and a number, or -1.
func (l *labels) numberedAs(number int) int32 {
	if i := number - l.first; i >= 0 && i < len(l.numbered) {
		return l.numbered[i] - 1
	}
	return -1
}

// addNumbered gives such a label to the newest operation, unless its number is too far from the others.
func (l *labels) addNumbered(number int, node int32) bool {
	i := number - l.first
	if i < 0 || i > 4*int(node)+64 {
		return false
	}
	for len(l.numbered) <= i {
		l.numbered = append(l.numbered, 0)
	}
	l.numbered[i] = node + 1
	return true
}

func (l *labels) find(name []byte) (node int32, found bool) {
	stem, number, ok := split(name)
	if node = l.numberedAs(number); ok && node >= 0 && bytes.Equal(stem, l.stem) {
		return node, true
	}
	node, found = l.others[string(name)]
	return node, found
}

// add gives a new name to the newest operation.
func (l *labels) add(name []byte, node int32) {
	stem, number, ok := split(name)
	if ok && len(l.numbered) == 0 {
		l.stem, l.first = append(l.stem[:0], stem...), number
	}
	if ok && bytes.Equal(stem, l.stem) && l.addNumbered(number, node) {
		return
	}
	if l.others == nil {
		l.others = map[string]int32{}
	}
	l.others[string(name)] = node
}

// of searches for the name of an operation that has one.
func (l *labels) of(node int32) string {
	for name, other := range l.others {
		if other == node {
			return name
		}
	}
	return string(l.stem) + strconv.Itoa(l.first+slices.Index(l.numbered, node+1))
}
