package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"weft/lib/plot"
)

const (
	// Of more links than this, only the failed and the busiest are drawn.
	mostWires = 20_000
	// blockGap is the distance from a switch down to its block of nodes.
	blockGap     = 26.0
	letterWidth  = 6.0
	outline      = "#56616c"
	failedColour = "#000000"
)

// drawing is a network as shapes for the page.
type drawing struct {
	Width, Height float64
	Wires         []wire
	Boxes         []box
	Names         []name
	Key           []swatch
	Caption       string
}

type wire struct {
	Path, Colour, Hint string
	Width              float64
	Failed             bool
}

// A box is a switch, or with full rounding a node.
type box struct {
	X, Y, Size, Rounding, EdgeWidth float64
	Colour, Edge, Hint              string
}

type name struct {
	X, Y float64
	Text string
}

type swatch struct{ Text, Colour, Ink string }

func colour(share float64) string {
	c := plot.Heat(share)
	return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
}

func short(n float64) float64 { return math.Round(100*n) / 100 }

// draw works on a copy, so that a page can be written twice.
func (n network) draw() *drawing {
	if len(n.devices) == 0 {
		return nil
	}
	n.devices = slices.Clone(n.devices)
	l := n.arrange()
	d := &drawing{Width: pageWidth, Height: short(l.height), Caption: n.caption()}
	for percent := 0; percent <= 100; percent += 25 {
		ink := "black"
		if percent > 60 {
			ink = "white"
		}
		d.Key = append(d.Key, swatch{fmt.Sprintf("%d%%", percent), colour(float64(percent) / 100), ink})
	}
	uplinks := d.addWires(&n, l)
	for _, device := range n.devices {
		if !device.hidden {
			d.addDevice(device, l)
			d.addBlock(&n, device, l, uplinks)
		}
	}
	d.dropCrowdedNames()
	return d
}

func (n *network) caption() string {
	nodes, cables, failed := 0, 0, 0
	for _, d := range n.devices {
		if !d.isSwitch {
			nodes++
		}
	}
	for _, l := range n.links {
		cables, failed = cables+l.cables, failed+l.failed
	}
	caption := fmt.Sprintf("Nodes (round): %d. Switches (square): %d. Cables: %d. ", nodes, len(n.devices)-nodes, cables) +
		"A line has the colour of the busiest direction of its cables, and a node that of its busiest part. "
	if n.largestBlock() > 0 {
		caption += "The nodes next to a switch hang from it, and each one's rim is its cable. "
	}
	if failed > 0 {
		caption += "Black marks a failed cable. "
	}
	return caption + "Point at anything for its figures."
}

// addWires draws the busiest links last, on top. It returns the links of the packed nodes, by node.
func (d *drawing) addWires(n *network, l layout) map[int]link {
	uplinks := map[int]link{}
	var links []link
	for _, k := range n.links {
		if n.devices[k.a].hidden {
			uplinks[k.a] = k
		} else {
			links = append(links, k)
		}
	}
	slices.SortStableFunc(links, func(a, b link) int { return cmp.Or(cmp.Compare(a.failed, b.failed), cmp.Compare(a.busy, b.busy)) })
	if len(links) > mostWires {
		links = links[len(links)-mostWires:]
		d.Caption += fmt.Sprintf(" Only the busiest %d lines are drawn.", mostWires)
	}
	thickness := min(max(24/math.Sqrt(float64(len(links))), 0.3), 3)
	if !l.staged {
		thickness = min(max(l.pitch/12, thickness), 3)
	}
	for _, k := range links {
		w := wire{Path: path(n.devices[k.a], n.devices[k.b], l), Colour: colour(k.busy), Hint: k.hint(), Width: short(thickness * (0.7 + 0.8*k.busy))}
		if k.failed > 0 {
			w.Colour, w.Width, w.Failed = failedColour, 2, true
		}
		d.Wires = append(d.Wires, w)
	}
	return uplinks
}

func (k link) hint() string {
	if k.cables > 1 {
		return k.describe(fmt.Sprintf("%s and %d more beside it", k.name, k.cables-1))
	}
	return k.describe(k.name)
}

// path bows a link that would otherwise run through the devices between its ends.
func path(a, b device, l layout) string {
	dx, dy := b.x-a.x, b.y-a.y
	length := math.Hypot(dx, dy)
	if (dy == 0 || dx == 0 && !l.staged) && length > 1.5*l.pitch {
		bow := min(0.2*l.pitch+0.06*length, 0.9*l.pitch, 2*border) / length
		return fmt.Sprintf("M%.1f %.1fQ%.1f %.1f %.1f %.1f", a.x, a.y, a.x+dx/2-bow*math.Abs(dy), a.y+dy/2-bow*math.Abs(dx), b.x, b.y)
	}
	return fmt.Sprintf("M%.1f %.1fL%.1f %.1f", a.x, a.y, b.x, b.y)
}

func (d *drawing) addDevice(v device, l layout) {
	size := min(0.7*l.pitch, 20)
	if !l.staged && l.columns > 0 {
		size = min(0.28*l.pitch, 20)
	}
	b := box{X: short(v.x - size/2), Y: short(v.y - size/2), Size: short(size), EdgeWidth: short(min(size/10, 1)), Edge: outline}
	if b.Colour, b.Hint = "#f4f6f8", v.name; !v.isSwitch {
		b.Rounding, b.Colour, b.Hint = b.Size, colour(v.busy), v.describe(v.name)
	}
	d.Boxes = append(d.Boxes, b)
	label := name{short(v.x), short(v.y - size/2 - 5), v.name}
	if l.staged && !v.isSwitch {
		label.Y = short(v.y + size/2 + 13)
	}
	d.Names = append(d.Names, label)
}

func (d *drawing) addBlock(n *network, host device, l layout, uplinks map[int]link) {
	left, top := host.x+min(0.16*l.pitch, 11), host.y+min(0.16*l.pitch, 11)
	if l.staged && len(host.packed) > 0 {
		left, top = host.x-l.cell*float64(min(l.columns, len(host.packed)))/2, host.y+blockGap
		stem := fmt.Sprintf("M%.1f %.1fV%.1f", host.x, host.y, top)
		d.Wires = append(d.Wires, wire{Path: stem, Colour: outline, Hint: "the nodes of " + host.name, Width: short(min(l.cell/10, 1))})
	}
	for place, i := range host.packed {
		node, uplink := n.devices[i], uplinks[i]
		rim := 0.2 * l.cell
		b := box{
			X: short(left + l.cell*float64(place%l.columns) + rim/2), Y: short(top + l.cell*float64(place/l.columns) + rim/2),
			Size: short(0.72 * l.cell), Rounding: short(l.cell), EdgeWidth: short(rim),
			Colour: colour(node.busy), Edge: colour(uplink.busy), Hint: node.describe(node.name) + "\n" + uplink.hint(),
		}
		if uplink.failed > 0 {
			b.Edge = failedColour
		}
		d.Boxes = append(d.Boxes, b)
	}
}

// dropCrowdedNames keeps each name that touches none kept before it, and none at all in a large drawing.
func (d *drawing) dropCrowdedNames() {
	const mostNames = 150
	var kept []name
	for _, label := range d.Names {
		touches := func(other name) bool {
			room := letterWidth * float64(utf8.RuneCountInString(label.Text+other.Text)+1) / 2
			return math.Abs(label.X-other.X) < room && math.Abs(label.Y-other.Y) < 13
		}
		if len(d.Names) <= mostNames && !slices.ContainsFunc(kept, touches) {
			kept = append(kept, label)
		}
	}
	d.Names = kept
}
