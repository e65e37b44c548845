package report

import (
	"cmp"
	"slices"
	"strings"
)

// A rail runs up from the row of one device, and has a mark on the row of each earlier device that is cabled to it.
type rail struct {
	top, foot int
	marks     map[int]string
}

// sketchRows can draw any wiring. Each device has a row, with the nodes that hang from it on its left, and the rails on its right.
func (n *network) sketchRows(shown []int) (lines, key []string) {
	uplinks, links := n.splitLinks()
	stages := n.hops(n.nodes()...)
	shown = slices.Clone(shown)
	slices.SortStableFunc(shown, func(a, b int) int { return cmp.Compare(uint(stages[a]), uint(stages[b])) }) // the unreachable come last
	columns, loops := layRails(shown, links)
	blocks, tags := make([]string, len(shown)), make([]string, len(shown))
	for row, i := range shown {
		blocks[row], tags[row] = n.blockText(n.devices[i], uplinks), n.devices[i].tag()
	}
	markWidth := 1
	for _, k := range links {
		markWidth = max(markWidth, width(k.mark()))
	}
	for row := range shown {
		line := ""
		if blocks[row] != "" {
			line = padded(blocks[row]+" ", "─", widest(blocks)+3)
		} else if len(uplinks) > 0 {
			line = padded("", " ", widest(blocks)+3)
		}
		line += tags[row]
		if rails, joined := railsAt(columns, row, markWidth); joined {
			line += padded("", "─", widest(tags)-width(tags[row])) + rails
		} else {
			line += padded("", " ", widest(tags)-width(tags[row])) + rails
		}
		lines = append(lines, line)
	}
	if len(columns) > 0 {
		key = []string{"Each upright line belongs to the row at its foot. On it, ● is a cable to that row, and a number is so many."}
	}
	for _, k := range loops {
		key = append(key, n.devices[k.a].tag()+" has a cable to itself. "+k.mark())
	}
	return lines, key
}

// layRails puts each rail in the first column that has room for it.
func layRails(rows []int, links []link) (columns [][]*rail, loops []link) {
	rails := make([]*rail, len(rows))
	for _, k := range links {
		a, b := slices.Index(rows, k.a), slices.Index(rows, k.b)
		if a == b {
			loops = append(loops, k)
			continue
		}
		top, foot := min(a, b), max(a, b)
		if rails[foot] == nil {
			rails[foot] = &rail{top, foot, map[int]string{}}
		}
		rails[foot].top, rails[foot].marks[top] = min(rails[foot].top, top), cmp.Or(k.mark(), "●")
	}
	for _, r := range rails {
		if r == nil {
			continue
		}
		column := slices.IndexFunc(columns, func(column []*rail) bool { return column[len(column)-1].foot < r.top })
		if column < 0 {
			column, columns = len(columns), append(columns, nil)
		}
		columns[column] = append(columns[column], r)
	}
	return columns, loops
}

// railsAt draws the rails that pass one row, and the row's own line as far as the last that it meets.
func railsAt(columns [][]*rail, row, markWidth int) (text string, joined bool) {
	for _, column := range slices.Backward(columns) {
		cell := " "
		if joined {
			cell = "─"
		}
		if i := slices.IndexFunc(column, func(r *rail) bool { return r.top <= row && row <= r.foot }); i >= 0 {
			switch r := column[i]; {
			case r.marks[row] != "":
				cell, joined = r.marks[row], true
			case r.foot != row:
				cell = "│"
			case joined:
				cell = "┴"
			default:
				cell, joined = "┘", true
			}
		}
		gap := " "
		if joined {
			gap = "─"
		}
		text = strings.Repeat(gap, markWidth+1-width(cell)) + cell + text
	}
	return text, joined
}
