package inspect

import (
	"fmt"
	"iter"
	"strings"

	"weft/bindings/internal/api"
	"weft/machine/units"
)

// mostListed bounds each list under a handle.
const mostListed = 12

// showHandle is a handle's label with its details below, or "" if it has none.
func showHandle(r *api.Runtime, value api.Value) string {
	lines, fields := r.Details(value)
	if lines = append(lines, showFields(r, fields)...); len(lines) == 0 {
		return ""
	}
	return r.Label(value) + "\n  " + strings.Join(lines, "\n  ")
}

// showFields puts several on a line.
func showFields(r *api.Runtime, fields []api.Detail) (lines []string) {
	row := ""
	for _, field := range fields {
		text := showField(r, field.Value)
		if text == "" {
			continue
		}
		if text = field.Name + " = " + text; row != "" && len(row)+len(text) > lineWidth {
			lines, row = append(lines, row+","), ""
		}
		row = strings.TrimPrefix(row+", "+text, ", ")
	}
	if row != "" {
		lines = append(lines, row)
	}
	return lines
}

// showField returns "" for a field with nothing in it.
func showField(r *api.Runtime, field any) string {
	switch field.(type) {
	case units.Time, units.Size, units.Rate:
		return fmt.Sprint(field)
	}
	if value := r.Encode(field); !api.IsNil(value) && value != api.String("") {
		return Glimpse(r, value)
	}
	return ""
}

// Glimpse shows the start of a value on one short line.
func Glimpse(r *api.Runtime, value api.Value) string {
	const longest, items = 60, 8
	if text, ok := api.AsString(value); ok {
		value = api.String(text[:min(len(text), 4*longest)])
	}
	lines := strings.Split((&inspector{runtime: r, items: items, shown: maxShownValues - longest}).show(value, ""), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	text := []rune(strings.ReplaceAll(strings.Join(lines, "\n"), ",\n}", " }"))
	if len(text) > longest {
		text = append(text[:longest-3], []rune("...")...)
	}
	return strings.ReplaceAll(string(text), "\n", " ")
}

// List is a title with the first few items under it, and the number of the rest. It has no lines if there are no items.
func List[T any](title string, items iter.Seq[T], line func(T) string) []string {
	lines, count := []string{title + ":"}, 0
	for item := range items {
		if count++; count <= mostListed {
			lines = append(lines, "  "+line(item))
		}
	}
	switch {
	case count == 0:
		return nil
	case count > mostListed:
		return append(lines, fmt.Sprintf("  and %d more", count-mostListed))
	}
	return lines
}

// Count is a number with the singular or the plural of a noun.
func Count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Share is a part of the time so far, as a percentage. Only none of it is 0%, and only all of it 100%.
func Share(part, whole units.Time) string {
	switch percent := 100 * float64(part) / float64(max(whole, 1)); {
	case part > 0 && percent < 0.5:
		return "under 1%"
	case part < whole && percent >= 99.5:
		return "over 99%"
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}

// Record shows a struct, such as one of counters, as the table that a script would get.
func Record(r *api.Runtime, record any) []string {
	var fields []api.Detail
	if t, ok := api.AsTable(r.Encode(record)); ok {
		for name, value := range t.All() {
			fields = append(fields, api.Detail{Name: api.TextOf(name), Value: value})
		}
	}
	return showFields(r, fields)
}
