package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"weft/lib/explain"
	"weft/lib/internal/canvas"
	"weft/machine/fabric"
)

const (
	// A sketch has at most so many devices besides the nodes that hang from a switch, and so many characters in a line.
	mostSketched, widestSketch = 80, 120
	longestName                = 40
	faultMark                  = "✕"
)

// Sketch draws a small machine in characters: as a grid if it is one, and otherwise with a row for each switch.
// The error says that the machine is too large for that.
func Sketch(m fabric.Machine) (string, error) {
	n := newNetwork(m, explain.Explanation{})
	n.pack(n.nodes())
	shown := n.shown()
	var lines, key []string
	if len(shown) <= mostSketched {
		if lines, key = n.sketchGrid(shown); lines == nil || widest(lines) > widestSketch {
			lines, key = n.sketchRows(shown)
		}
	}
	if lines == nil || widest(lines) > widestSketch {
		return "", fmt.Errorf("%s is too large to draw as text; name a file that ends in .svg, .png or .pdf", m.Name())
	}
	if slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, faultMark) }) {
		key = append(key, faultMark+" marks a failed cable or device.")
	}
	var out strings.Builder
	for _, line := range append(lines, key...) {
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String(), nil
}

func width(text string) int { return utf8.RuneCountInString(text) }

func widest(lines []string) (most int) {
	for _, line := range lines {
		most = max(most, width(strings.TrimRight(line, " ")))
	}
	return most
}

func padded(text, with string, to int) string {
	return text + strings.Repeat(with, max(to-width(text), 0))
}

// tag is a switch's name in square brackets, or a node's in round ones.
func (d device) tag() string {
	name := canvas.Drawable(d.name, longestName)
	if d.down {
		name += " " + faultMark
	}
	if d.isSwitch {
		return "[" + name + "]"
	}
	return "(" + name + ")"
}

// mark is what a link has to say besides that it is there: the number of its cables, and whether any has failed.
func (k link) mark() string {
	mark := ""
	if k.cables > 1 {
		mark = strconv.Itoa(k.cables)
	}
	if k.failed > 0 {
		mark += faultMark
	}
	return mark
}

// blockText names the nodes that hang from a switch, with a series of numbered names as its first and last.
func (n *network) blockText(host device, uplinks map[int]link) string {
	var parts []string
	for i := 0; i < len(host.packed); {
		node, uplink, last := n.devices[host.packed[i]], uplinks[host.packed[i]], i
		plain := func(j int) bool {
			k := uplinks[host.packed[j]]
			return !n.devices[host.packed[j]].down && k.failed == 0 && k.cables == uplink.cables
		}
		for plain(i) && last+1 < len(host.packed) && plain(last+1) && follows(n.devices[host.packed[last]].name, n.devices[host.packed[last+1]].name) {
			last++
		}
		part := canvas.Drawable(node.name, longestName)
		if last > i+1 {
			part += ".." + canvas.Drawable(n.devices[host.packed[last]].name, longestName)
			i = last
		}
		if uplink.cables > 1 {
			part += fmt.Sprintf(" (%d cables)", uplink.cables)
		}
		if node.down || uplink.failed > 0 {
			part += " " + faultMark
		}
		parts, i = append(parts, part), i+1
	}
	return strings.Join(parts, ", ")
}

// follows reports whether two names differ only in a number at the end, which rises by one.
func follows(first, second string) bool {
	stem := strings.TrimRight(first, "0123456789")
	number, err := strconv.Atoi(first[len(stem):])
	return err == nil && second == fmt.Sprintf("%s%0*d", stem, len(first)-len(stem), number+1)
}

// sketchGrid returns no lines unless every link joins neighbours in a grid, or the two ends of a row or a column.
func (n *network) sketchGrid(shown []int) (lines, key []string) {
	uplinks, links := n.splitLinks()
	pairs := n.joined(shown)
	if len(pairs) != len(links) { // a cable leads back to its own device
		return nil, nil
	}
	for columns := len(shown); columns > 1; columns-- {
		rows := len(shown) / columns
		right, down, wraps := map[int]link{}, map[int]link{}, false
		for i, pair := range pairs {
			switch a, b := pair[0], pair[1]; {
			case b == a+1 && b%columns > 0:
				right[a] = links[i]
			case b == a+columns:
				down[a] = links[i]
			case a%columns == 0 && b == a+columns-1:
				right[b], wraps = links[i], true
			case a < columns && b == a+(rows-1)*columns:
				down[b] = links[i]
			}
		}
		if len(shown)%columns == 0 && len(right)+len(down) == len(pairs) && len(pairs) > 0 && (!wraps || n.alike(shown)) {
			return n.gridLines(shown, columns, right, down, uplinks)
		}
	}
	return nil, nil
}

// alike reports whether all of the devices have nodes hanging from them, or none has. A tree with two leaves is no ring.
func (n *network) alike(devices []int) bool {
	bare := func(i int) bool { return len(n.devices[i].packed) == 0 }
	return !slices.ContainsFunc(devices, func(i int) bool { return bare(i) != bare(devices[0]) })
}

func (n *network) gridLines(shown []int, columns int, right, down, uplinks map[int]link) (lines, key []string) {
	cell, margin, wraps := 0, "", false
	for place, i := range shown {
		cell = max(cell, width(n.devices[i].tag())+2+width(right[place].mark()), width(n.blockText(n.devices[i], uplinks))+4)
		if _, joined := right[place]; joined && place%columns == columns-1 {
			margin, wraps = "  ", true
		}
	}
	for first := 0; first < len(shown); first += columns {
		tags, blocks, stems, above := margin, margin, margin, margin
		if _, joined := right[first+columns-1]; joined {
			tags = "┄┄"
		}
		for place := first; place < first+columns; place++ {
			d, stem := n.devices[shown[place]], " "
			switch k, joined := right[place]; {
			case !joined:
				tags += padded(d.tag(), " ", cell)
			case place%columns == columns-1:
				tags += d.tag() + "┄" + k.mark() + "┄"
			default:
				tags += padded(d.tag()+"─"+k.mark(), "─", cell)
			}
			if _, joined := down[place]; joined && first+columns < len(shown) {
				stem = "│"
			} else if joined {
				stem, wraps = "┆", true
			}
			blocks += padded(" "+stem+" "+n.blockText(d, uplinks), " ", cell)
			stems += padded(" "+stem+down[place].mark(), " ", cell)
			if _, joined := down[len(shown)-columns+place]; joined && first == 0 {
				above += " ┆"
			}
			above = padded(above, " ", len(margin)+cell*(place-first+1))
		}
		if len(uplinks) == 0 {
			blocks = ""
		}
		lines = append(lines, slices.DeleteFunc([]string{above, tags, blocks, stems}, func(line string) bool { return strings.TrimSpace(line) == "" })...)
	}
	if wraps {
		key = []string{"A dotted cable goes on at the opposite side."}
	}
	if slices.ContainsFunc(n.links, func(k link) bool { return k.cables > 1 && !n.devices[k.a].hidden }) {
		key = append(key, "A number on a line counts its cables.")
	}
	return lines, key
}
