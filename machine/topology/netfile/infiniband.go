package netfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"weft/machine/topology"
	"weft/machine/units"
)

type infiniBandReader struct {
	*draft
	device, port, speed, aside *regexp.Regexp
	current                    int                  // the device whose ports are being listed, or -1
	cabled                     map[topology.End]int // the edge on each port
}

// readInfiniBand reads what ibnetdiscover prints. It lists each cable from both ends.
func (d *draft) readInfiniBand(text string) error {
	const decoration = `(?:\[ext \d+\])?(?:\([0-9a-fA-Fx]*\))?`
	r := infiniBandReader{
		draft: d, current: -1, cabled: map[topology.End]int{},
		device: regexp.MustCompile(`^(Switch|Ca|Hca|Rt)\s+\d+\s+"([^"]+)"\s*(?:#[^"]*(?:"(.*)")?.*)?$`),
		port:   regexp.MustCompile(`^\[(\d{1,4})\]` + decoration + `\s*"([^"]+)"\s*\[(\d{1,4})\]` + decoration + `\s*(?:#(.*))?$`),
		speed:  regexp.MustCompile(`\b(1|2|4|8|12)x(\w+)`),
		// Comments, identifiers, headings, and the tool's own warnings.
		aside: regexp.MustCompile(`^($|#|\w+=|Non-Chassis|Chassis\b|Hostname:|ibwarn:|DR path|\S+\.c:\d+[;:])`),
	}
	if err := eachLine(text, r.line); err != nil {
		return err
	}
	return d.requireDeclared()
}

func (r *infiniBandReader) line(number int, line string) (err error) {
	if m := r.device.FindStringSubmatch(line); m != nil {
		if r.current, err = r.declare(m[2], number); err != nil {
			return err
		}
		v := &r.vertices[r.current]
		if v.kind, v.label = isNode, m[3]; m[1] == "Switch" {
			v.kind = isSwitch
		}
		return nil
	}
	if m := r.port.FindStringSubmatch(line); m != nil && r.current >= 0 {
		return r.cable(m, number)
	}
	// Whatever comes before the first device is taken for a prompt or a banner.
	looksLikeData := strings.HasPrefix(line, "[") && strings.Contains(line, `"`) || strings.Contains(line, `"S-`) || strings.Contains(line, `"H-`)
	if r.aside.MatchString(line) || r.current < 0 && !looksLikeData {
		return nil
	}
	return fmt.Errorf("%s is neither a device nor one of its ports", excerpt(line))
}

func (r *infiniBandReader) cable(m []string, line int) error {
	peer, err := r.vertex(m[2], line)
	if err != nil {
		return err
	}
	e := newEdge(r.current, peer, line)
	e.Ends[0].Port, _ = strconv.Atoi(m[1])
	e.Ends[1].Port, _ = strconv.Atoi(m[3])
	if e.Rate, err = r.rate(m[4]); err != nil {
		return err
	}
	index, seen := r.cabled[e.Ends[0]]
	if !seen {
		r.cabled[e.Ends[0]], r.cabled[e.Ends[1]] = len(r.edges), len(r.edges)
		return r.add(e)
	}
	first := &r.edges[index]
	if first.Ends != [2]topology.End{e.Ends[1], e.Ends[0]} {
		return fmt.Errorf("line %d gives port %s of %s another cable", first.line, m[1], excerpt(r.vertices[r.current].id))
	}
	if first.Rate == 0 || e.Rate != 0 && e.Rate < first.Rate { // a link runs at its slower end's rate
		first.Rate = e.Rate
	}
	return nil
}

// rate reads a width and speed such as 4xEDR, and returns the data rate after line coding.
func (r *infiniBandReader) rate(comment string) (units.Rate, error) {
	m := r.speed.FindStringSubmatch(comment[strings.LastIndex(comment, `"`)+1:])
	if m == nil {
		return 0, nil
	}
	gigabits, known := map[string]float64{
		"SDR": 2, "DDR": 4, "QDR": 8, "FDR10": 10, "FDR": 14.0625 * 64 / 66, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200,
	}[m[2]]
	if !known {
		return 0, fmt.Errorf("%s is no InfiniBand speed from SDR to XDR", excerpt(m[0]))
	}
	lanes, _ := strconv.Atoi(m[1])
	return units.Rate(float64(lanes) * gigabits * 1e9 / 8), nil
}
