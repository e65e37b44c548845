package factory

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"weft/lib/option"
	"weft/machine/packetnet"
	"weft/machine/topology/netfile"
)

// flatten appends a table's entries as a file keeps them, under names like per_node.3.clock.
func flatten(settings []netfile.Setting, prefix string, table *option.Table) (_ []netfile.Setting, err error) {
	for key, value := range table.All() {
		switch name := prefix + keyText(key); value := value.(type) {
		case *option.Table:
			if settings, err = flatten(settings, name+".", value); err != nil {
				return nil, err
			}
		case float64, string, bool:
			settings = append(settings, netfile.Setting{Name: name, Value: valueText(value)})
		case func() packetnet.Controller:
			return nil, errors.New("a congestion control of your own is functions, which cannot be written to a file: save the machine without it, and give it to machine.load")
		default:
			return nil, fmt.Errorf("the option %s cannot be written to a file", name)
		}
	}
	return settings, nil
}

func valueText(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return fmt.Sprint(value)
}

// keyText hides, as in a URL, whatever in a router's name would read back as a step or a number.
func keyText(key any) string {
	text := strings.NewReplacer("%", "%25", ".", "%2E").Replace(valueText(key))
	if _, named := key.(string); named && scalar(text) != text {
		return fmt.Sprintf("%%%02X%s", text[0], text[1:])
	}
	return text
}

func keyOf(text string) any {
	if plain, err := url.PathUnescape(text); err == nil && plain != text {
		return plain
	}
	return scalar(text)
}

func scalar(text string) any {
	if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(number) {
		return number
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}

func unflatten(settings []netfile.Setting) *option.Table {
	const deepest = 8
	top := option.New()
	for _, setting := range settings {
		var keys []any
		for _, step := range strings.SplitN(setting.Name, ".", deepest) {
			keys = append(keys, keyOf(step))
		}
		last := len(keys) - 1
		tableAt(top, keys[:last]...).Set(keys[last], scalar(setting.Value))
		if setting.Name == "profile" || setting.Name == "host" { // a file's name may look like a number
			top.Set(setting.Name, setting.Value)
		}
	}
	return top
}

// tableAt follows keys from a table, and makes the tables that are missing.
func tableAt(table *option.Table, keys ...any) *option.Table {
	for _, key := range keys {
		inner, ok := table.Get(key).(*option.Table)
		if !ok {
			inner = option.New()
			table.Set(key, inner)
		}
		table = inner
	}
	return table
}

// overlayOptions returns a new table with the entries of both, merging each device's table in per_node and per_router.
func overlayOptions(under, over *option.Table) *option.Table {
	both := overlay(under, over, 0)
	for _, key := range []string{"per_node", "per_router"} {
		old, had := under.Get(key).(*option.Table)
		if own, has := over.Get(key).(*option.Table); had && has {
			both.Set(key, overlay(old, own, 1))
		}
	}
	return both
}

// overlay merges two tables, and the tables within them to some depth.
func overlay(under, over *option.Table, depth int) *option.Table {
	both := option.New()
	for _, table := range []*option.Table{under, over} {
		for key, value := range table.All() {
			old, had := both.Get(key).(*option.Table)
			if inner, ok := value.(*option.Table); ok && had && depth > 0 {
				value = overlay(old, inner, depth-1)
			}
			both.Set(key, value)
		}
	}
	return both
}
