package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"weft/lib/internal/canvas"
	"weft/lib/plot"
)

const (
	// Of more links than this, only the failed and the busiest are drawn.
	mostWires = 20_000
	// blockGap is the distance from a switch down to its block of nodes.
	blockGap     = 26.0
	letterWidth  = 6.0
	outline      = "#56616c"
	ink          = "#1d232a"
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
	curve
	Colour, Hint string
	Width        float64
	Failed       bool
}

type point struct{ x, y float64 }

// A curve is straight, unless it is bowed towards a third point.
type curve struct {
	from, to, towards point
	bowed             bool
}

// Path is the curve in SVG's notation.
func (c curve) Path() string {
	if c.bowed {
		return fmt.Sprintf("M%.1f %.1fQ%.1f %.1f %.1f %.1f", c.from.x, c.from.y, c.towards.x, c.towards.y, c.to.x, c.to.y)
	}
	return fmt.Sprintf("M%.1f %.1fL%.1f %.1f", c.from.x, c.from.y, c.to.x, c.to.y)
}

// along is the point that lies a share of the way along the curve.
func (c curve) along(share float64) point {
	mix := func(a, b point) point { return point{a.x + share*(b.x-a.x), a.y + share*(b.y-a.y)} }
	if c.bowed {
		return mix(mix(c.from, c.towards), mix(c.towards, c.to))
	}
	return mix(c.from, c.to)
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
	d := &drawing{Width: pageWidth, Caption: n.caption()}
	if n.crowded(l) {
		merged, wider := n.merged(l)
		n, l = *merged, wider
		d.Caption += fmt.Sprintf(" Neighbours are merged, up to %d in one shape, which has the colour of the busiest and any fault among them.", n.mostMerged)
	}
	d.Height = short(l.height)
	for percent := 0; percent <= 100; percent += 25 {
		lettering := "black"
		if percent > 60 {
			lettering = "white"
		}
		d.Key = append(d.Key, swatch{fmt.Sprintf("%d%%", percent), colour(float64(percent) / 100), lettering})
	}
	uplinks := d.addWires(&n, l)
	for _, device := range n.devices {
		if !device.hidden {
			d.addDevice(&n, device, l)
			d.addBlock(&n, device, l, uplinks)
		}
	}
	if d.dropCrowdedNames(); n.mostMerged > 0 {
		d.Names = nil
	}
	return d
}

func (n *network) caption() string {
	nodes, cables, failed := len(n.nodes()), 0, 0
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
	if slices.ContainsFunc(n.devices, func(d device) bool { return d.down }) {
		caption += "A black shape is out of order. "
	}
	return strings.TrimSpace(caption)
}

// addWires draws the busiest links last, on top. It returns the links of the packed nodes, by node.
func (d *drawing) addWires(n *network, l layout) map[int]link {
	uplinks, links := n.splitLinks()
	slices.SortStableFunc(links, func(a, b link) int { return cmp.Or(cmp.Compare(a.failed, b.failed), cmp.Compare(a.busy, b.busy)) })
	if len(links) > mostWires {
		links = links[len(links)-mostWires:]
		d.Caption += fmt.Sprintf(" Only the busiest %d lines are drawn.", mostWires)
	}
	thickness := min(max(24/math.Sqrt(float64(len(links))), 0.3), 3)
	if !l.staged && len(links) <= 3*len(n.shown()) {
		thickness = min(max(l.pitch/12, thickness), 3)
	}
	for _, k := range links {
		w := wire{curve: path(n.devices[k.a], n.devices[k.b], l), Colour: colour(k.busy), Hint: k.hint(), Width: short(max(thickness*(0.7+0.8*k.busy), 2*k.busy))}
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
func path(a, b device, l layout) curve {
	c := curve{from: point{a.x, a.y}, to: point{b.x, b.y}}
	dx, dy := b.x-a.x, b.y-a.y
	length := math.Hypot(dx, dy)
	if (dy == 0 || dx == 0 && !l.staged) && length > 1.5*l.pitch {
		bow := min(0.2*l.pitch+0.06*length, 0.9*l.pitch, 2*border) / length
		c.bowed, c.towards = true, point{a.x + dx/2 - bow*math.Abs(dy), a.y + dy/2 - bow*math.Abs(dx)}
	}
	return c
}

func (d *drawing) addDevice(n *network, v device, l layout) {
	size := min(0.7*l.pitch, 20)
	if !l.staged && l.columns > 0 {
		size = min(0.28*l.pitch, 20)
	}
	b := box{X: short(v.x - size/2), Y: short(v.y - size/2), Size: short(size), EdgeWidth: short(min(size/10, 1)), Edge: outline}
	if b.Colour, b.Hint = "#f4f6f8", v.name; !v.isSwitch {
		b.Rounding, b.Colour, b.Hint = b.Size, colour(v.busy), v.describe(v.name)
	}
	if v.isSwitch && n.mostMerged > 0 && v.part != "" {
		b.Colour, b.Hint = colour(v.busy), v.describe(v.name)
	}
	if v.down || v.failed > 0 {
		b.Colour, b.Hint = failedColour, v.describe(v.name)
	}
	d.Boxes = append(d.Boxes, b)
	label := name{short(v.x), short(v.y - size/2 - 5), canvas.Drawable(v.name, longestName)}
	if l.staged && !v.isSwitch {
		label.Y = short(v.y + size/2 + 13)
	}
	d.Names = append(d.Names, label)
}

func (d *drawing) addBlock(n *network, host device, l layout, uplinks map[int]link) {
	left, top := host.x+min(0.16*l.pitch, 11), host.y+min(0.16*l.pitch, 11)
	if l.staged && len(host.packed) > 0 {
		left, top = host.x-l.cell*float64(min(l.columns, len(host.packed)))/2, host.y+blockGap
		stem := curve{from: point{host.x, host.y}, to: point{host.x, top}}
		d.Wires = append(d.Wires, wire{curve: stem, Colour: outline, Hint: "the nodes of " + host.name, Width: short(min(l.cell/10, 1))})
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
		if node.down {
			b.Colour = failedColour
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
