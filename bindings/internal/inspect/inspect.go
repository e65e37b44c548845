// Package inspect writes Lua values for people to read: at the prompt, in failed checks and in snapshots.
package inspect

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"weft/bindings/internal/api"
	"weft/lib/table"
)

const (
	lineWidth = 80
	// The prompt shows this many items of one table; tests and snapshots show all.
	shownItems = 200
	// These two bound the text of a table that is deep, or that holds the same tables over and over.
	maxShownDepth  = 40
	maxShownValues = 1_000_000
)

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// IsName reports whether text has the form of a Lua name.
func IsName(text string) bool { return identifier.MatchString(text) }

// Picture is a handle that is shown as a drawing of its own.
type Picture interface{ Display() string }

// Display shows a value to a person: a list of records as a grid, a handle with its details, and text of several lines as it is.
func Display(r *api.Runtime, value api.Value) string {
	if text := showHandle(r, value); text != "" {
		return text
	}
	return DisplayAmongOthers(r, value)
}

// DisplayAmongOthers is Display for one of several values on a line, so a handle has only its label.
func DisplayAmongOthers(r *api.Runtime, value api.Value) string {
	if text, ok := api.AsString(value); ok && strings.Contains(text, "\n") {
		return strings.TrimSuffix(text, "\n")
	}
	if picture, ok := api.Held[Picture](value); ok {
		return picture.Display()
	}
	if grid := gridOf(r, value); grid != nil {
		return strings.TrimSuffix(grid.String(), "\n")
	}
	return (&inspector{runtime: r, items: shownItems}).show(value, "")
}

// Whole shows the whole of a value as Lua source, as far as it can be.
func Whole(r *api.Runtime, value api.Value) string {
	return (&inspector{runtime: r, items: maxShownValues}).show(value, "")
}

// Abridged shows a value in a message, with only the start of a long one.
func Abridged(r *api.Runtime, value api.Value) string {
	const longest = 2000
	text := (&inspector{runtime: r, items: 40}).show(value, "")
	if len(text) > longest {
		return fmt.Sprintf("%s... (%d more bytes)", text[:longest], len(text)-longest)
	}
	return text
}

// gridOf returns nil unless the value is a list of records with no tables in them.
func gridOf(r *api.Runtime, value api.Value) *table.Table {
	var records []api.Table
	if r.Decode(value, &records) != nil || len(records) == 0 {
		return nil
	}
	grid := &table.Table{}
	for _, record := range records {
		var cells []table.Cell
		for key, item := range record.All() {
			cell, plain := api.Cell(item)
			column, named := api.AsString(key)
			if !named || api.IsTable(item) {
				return nil
			} else if !plain {
				cell = Whole(r, item)
			}
			cells = append(cells, table.Cell{Column: column, Value: cell})
		}
		if len(cells) == 0 {
			return nil
		}
		grid.Add(cells...)
	}
	return grid
}

type inspector struct {
	runtime      *api.Runtime
	items, shown int
	open         []api.Table
}

func (in *inspector) show(value api.Value, indent string) string {
	in.shown++
	if text, ok := api.AsString(value); ok {
		return Quote(text)
	}
	if t, ok := api.AsTable(value); ok {
		return in.showTable(t, indent)
	}
	if _, plain := api.Plain(value); plain || api.IsNil(value) {
		return in.runtime.Brief(value)
	}
	if _, ok := api.AsFunction(value); ok {
		if names := in.runtime.NameOf(value); names != nil {
			return "function: " + names[0]
		}
	}
	return in.runtime.Label(value)
}

func (in *inspector) showTable(t api.Table, indent string) string {
	for _, outer := range in.open {
		if outer == t {
			return "<cycle>"
		}
	}
	if len(in.open) >= maxShownDepth || in.shown > maxShownValues {
		return "{...}"
	}
	in.open = append(in.open, t)
	defer func() { in.open = in.open[:len(in.open)-1] }()

	var parts []string
	inner, hidden := indent+"  ", 0
	for key, item := range t.All() {
		switch name, named := api.AsString(key); {
		case len(parts) >= in.items:
			hidden++
		case key == api.Number(float64(len(parts)+1)):
			parts = append(parts, in.show(item, inner))
		case named && identifier.MatchString(name):
			parts = append(parts, name+" = "+in.show(item, inner))
		default:
			parts = append(parts, "["+in.show(key, inner)+"] = "+in.show(item, inner))
		}
	}
	if hidden > 0 {
		parts = append(parts, fmt.Sprintf("... %d more", hidden))
	}
	if len(parts) == 0 {
		return "{}"
	}
	if line := "{ " + strings.Join(parts, ", ") + " }"; len(indent)+len(line) <= lineWidth && !strings.Contains(line, "\n") {
		return line
	}
	return "{\n" + inner + strings.Join(parts, ",\n"+inner) + ",\n" + indent + "}"
}

// Quote writes a string as Lua would read it back, with bytes that do not print as decimal escapes.
func Quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for i, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\t' || r == '\r':
			out.WriteString(strconv.Quote(string(r))[1:3])
		case r == '\uFFFD' && !strings.HasPrefix(text[i:], "\uFFFD"):
			fmt.Fprintf(&out, `\%03d`, text[i])
		case !strconv.IsPrint(r):
			for _, b := range []byte(string(r)) {
				fmt.Fprintf(&out, `\%03d`, b)
			}
		default:
			out.WriteRune(r)
		}
	}
	return out.String() + `"`
}
