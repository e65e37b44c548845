package netfile

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"weft/machine/topology"
	"weft/machine/units"
)

// DOT returns the file as Graphviz DOT, from which Read makes the same file again.
func (f *File) DOT() []byte {
	g := f.Graph
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	quote := func(text string) string { return `"` + escape.Replace(text) + `"` }
	var out bytes.Buffer
	out.WriteString("graph machine {\n  " + settingPrefix + "version=" + versionFor(g) + "\n")
	for _, s := range append(f.shapeSetting(), f.Settings...) {
		fmt.Fprintf(&out, "  %s=%s\n", quote(settingPrefix+s.Name), quote(s.Value))
	}
	slots := map[int]string{}
	for b, board := range g.Boards {
		for slot, node := range board {
			slots[g.Nodes[node]] = fmt.Sprintf(` weft_slot="%d/%d"`, b+1, slot)
		}
	}
	out.WriteString("  node [shape=plain]\n")
	drawing := ""
	for i, d := range g.Devices {
		if next := portTable(d); next != drawing {
			drawing = next
			out.WriteString("  node [label=" + drawing + "]\n")
		}
		attributes := "kind=\"node\"" + slots[i]
		if d.Switch {
			attributes = "kind=\"switch\""
		}
		if d.Alias != "" {
			attributes += " weft_alias=" + quote(d.Alias)
		}
		fmt.Fprintf(&out, "  %s [%s]\n", quote(d.Name), attributes)
	}
	for _, l := range g.Links {
		var attributes []string
		if l.Rate != 0 {
			attributes = append(attributes, "rate="+quote(exactRate(l.Rate)))
		}
		if l.RateBack != 0 {
			attributes = append(attributes, "rate_back="+quote(exactRate(l.RateBack)))
		}
		if l.Delay != 0 {
			attributes = append(attributes, "delay="+quote(exactDelay(l.Delay)))
		}
		if l.Network != 0 {
			attributes = append(attributes, "weft_network="+strconv.Itoa(l.Network))
		}
		a, b := l.Ends[0], l.Ends[1]
		fmt.Fprintf(&out, "  %s:%d -- %s:%d", quote(g.Devices[a.Device].Name), a.Port, quote(g.Devices[b.Device].Name), b.Port)
		if attributes != nil {
			fmt.Fprintf(&out, " [%s]", strings.Join(attributes, " "))
		}
		out.WriteByte('\n')
	}
	out.WriteString("}\n")
	return out.Bytes()
}

// portTable draws a device as its name and then its ports. Graphviz warns of any port that a label does not declare.
func portTable(d topology.Device) string {
	style := `style="rounded"`
	if d.Switch {
		style = `bgcolor="gray90"`
	}
	var cells strings.Builder
	for port, link := range d.Ports {
		if link != topology.NoLink {
			fmt.Fprintf(&cells, `<td port="%d">%[1]d</td>`, port)
		}
	}
	return `<<table ` + style + ` cellborder="0" cellspacing="0"><tr><td>\N:</td>` + cells.String() + `</tr></table>>`
}

func (f *File) shapeSetting() []Setting {
	if f.Graph.GroupSize > 0 {
		return []Setting{{"dragonfly", strconv.Itoa(f.Graph.GroupSize)}}
	}
	if f.Graph.Shape == nil {
		return nil
	}
	axes := make([]string, len(f.Graph.Shape))
	for i, length := range f.Graph.Shape {
		axes[i] = strconv.Itoa(length)
	}
	if f.Graph.Wrap {
		return []Setting{{"torus", strings.Join(axes, "x")}}
	}
	return []Setting{{"grid", strings.Join(axes, "x")}}
}

// exactRate writes megabits a second, unless they would not read back exactly.
func exactRate(rate units.Rate) string {
	text := strconv.FormatFloat(float64(rate)*8/1e6, 'f', -1, 64) + "Mbit/s"
	if back, _, err := units.Parse(text); err == nil && back == float64(rate) {
		return text
	}
	return strconv.FormatFloat(float64(rate), 'f', -1, 64) + "B/s"
}

func exactDelay(delay units.Time) string {
	if delay%units.Nanosecond == 0 {
		return fmt.Sprintf("%dns", int64(delay/units.Nanosecond))
	}
	return fmt.Sprintf("%dps", int64(delay))
}
