package daq

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weft/lib/spell"
)

// A label is what a file calls a source. Its line is 0 if it is a heading.
type label struct {
	name string
	line int
}

// match returns the label of each source. If the file uses the nodes' names, as key sees them, they decide.
// Otherwise its sources are taken in order: of their numbers, if they are all numbers.
func (r *sizesReader) match(labels []label, key func(string) string) ([]label, error) {
	byKey := map[string]label{}
	for _, l := range labels {
		byKey[key(l.name)] = l
	}
	var matched []label
	var missing []string
	for _, source := range r.sources {
		host, _, _ := strings.Cut(source, " ") // InfiniBand's tools write "ru01 mlx5_0"
		if l := cmp.Or(byKey[key(source)], byKey[key(host)]); l.name != "" {
			matched = append(matched, l)
		} else {
			missing = append(missing, source)
		}
	}
	strangers := slices.DeleteFunc(slices.Clone(labels), func(l label) bool { return slices.Contains(matched, l) })
	switch {
	case len(missing) == 0:
		if len(strangers) > 0 {
			r.notes = append(r.notes, fmt.Sprintf("%s: %.40q is not a source, and is not used; the file has %d such", r.place(strangers[0]), strangers[0].name, len(strangers)))
		}
		return matched, nil
	case len(matched) > 0 && len(strangers) > 0:
		l := strangers[0]
		return nil, fmt.Errorf("%s: no source is called %.40q%s", r.place(l), l.name, spell.Hint(l.name, missing))
	case len(matched) > 0:
		return nil, fmt.Errorf("%s has no sizes for the source %s", r.file, missing[0])
	case len(labels) != len(r.sources):
		return nil, fmt.Errorf("%s has sizes for %d sources, from %.40q on, and the builder has %d; %s", r.file, len(labels), labels[0].name, len(r.sources), layouts)
	}
	if !sortByNumber(labels) {
		r.notes = append(r.notes, fmt.Sprintf("%s: its sources are not named as the nodes are, so they are taken in order: %.40q is %s", r.file, labels[0].name, r.sources[0]))
	}
	return labels, nil
}

// sortByNumber reports false, and changes nothing, unless every label is a number in a cell.
func sortByNumber(labels []label) bool {
	numbers := map[string]float64{}
	for _, l := range labels {
		n, err := strconv.ParseFloat(l.name, 64)
		if err != nil || l.line == 0 {
			return false
		}
		numbers[l.name] = n
	}
	slices.SortStableFunc(labels, func(a, b label) int { return cmp.Compare(numbers[a.name], numbers[b.name]) })
	return true
}

func (r *sizesReader) place(l label) string {
	if l.line == 0 {
		return r.file
	}
	return r.file + ":" + strconv.Itoa(l.line)
}
