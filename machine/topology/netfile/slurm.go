package netfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"weft/machine/topology"
)

// readSlurm reads a topology.conf. LinkSpeed is ignored, as it is by Slurm: it has no unit.
func (d *draft) readSlurm(text string) error {
	spaced := regexp.MustCompile(`\s*([=,])\s*`)
	pending, first := "", 0
	flush := func() error {
		fields := strings.Fields(spaced.ReplaceAllString(pending, "$1"))
		pending = ""
		if len(fields) == 0 {
			return nil
		}
		return at(first, d.readSlurmSwitch(fields, first))
	}
	for number, line := range strings.Split(text, "\n") {
		if pending == "" {
			first = number + 1
		}
		line, _, _ = strings.Cut(line, "#")
		line, continued := strings.CutSuffix(strings.TrimSpace(line), `\`)
		if pending += line; len(pending) > 1<<20 {
			return at(first, errors.New("the line is over a megabyte long"))
		}
		if !continued {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if err := flush(); err != nil {
		return err
	}
	return d.requireDeclared()
}

func (d *draft) readSlurmSwitch(fields []string, line int) error {
	key, name, _ := strings.Cut(fields[0], "=")
	if name = strings.Trim(name, `"`); !strings.EqualFold(key, "SwitchName") || name == "" {
		return fmt.Errorf("expected SwitchName=NAME, not %s: only Slurm's tree topology describes cables", excerpt(fields[0]))
	}
	sw, err := d.declare(name, line)
	if err != nil {
		return err
	}
	d.vertices[sw].kind = isSwitch
	for _, field := range fields[1:] {
		key, value, _ := strings.Cut(field, "=")
		switch strings.ToLower(key) {
		case "nodes":
			err = d.readSlurmChildren(sw, isNode, value, line)
		case "switches":
			err = d.readSlurmChildren(sw, isSwitch, value, line)
		case "linkspeed":
		default:
			err = fmt.Errorf("expected Nodes=, Switches= or LinkSpeed=, not %s", excerpt(field))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) readSlurmChildren(sw int, sort kind, list string, line int) error {
	names, err := expandHosts(strings.Trim(list, `"`))
	if err != nil {
		return fmt.Errorf("in %s: %w", excerpt(list), err)
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			continue
		}
		seen[name] = true
		child, err := d.vertex(name, line)
		if err != nil {
			return err
		}
		v := &d.vertices[child]
		if v.kind != unmarked && v.kind != sort {
			return fmt.Errorf("%s is the name of both a node and a switch", excerpt(name))
		}
		v.kind, v.declared = sort, v.declared || sort == isNode
		if err := d.add(newEdge(child, sw, line)); err != nil {
			return err
		}
	}
	return nil
}

// expandHosts spells out a list such as "a[01-03,7],b[1-2]x[1-2]".
func expandHosts(list string) ([]string, error) {
	const longestName = 255
	var all []string
	names := []string{""} // the expansions so far of the present item
	for rest := list + ","; rest != ""; {
		stop := strings.IndexAny(rest, ",[]=")
		endings, mark := []string{""}, rest[stop]
		text := rest[:stop]
		rest = rest[stop+1:]
		if mark != ',' {
			ranges, after, closed := strings.Cut(rest, "]")
			if mark != '[' || !closed {
				return nil, fmt.Errorf("a %c is out of place", mark)
			}
			var err error
			if endings, err = expandRanges(ranges); err != nil {
				return nil, err
			}
			rest = after
		}
		if len(all)+len(names)*len(endings) > topology.MaxNodes || len(names[0])+len(text) > longestName {
			return nil, fmt.Errorf("a list holds at most %d names of %d letters", topology.MaxNodes, longestName)
		}
		names = cross(names, text, endings)
		if mark == ',' {
			if names[0] != "" {
				all = append(all, names...)
			}
			names = []string{""}
		}
	}
	if all == nil {
		return nil, errors.New("the list is empty")
	}
	return all, nil
}

func cross(starts []string, middle string, endings []string) []string {
	names := make([]string, 0, len(starts)*len(endings))
	for _, start := range starts {
		for _, ending := range endings {
			names = append(names, start+middle+ending)
		}
	}
	return names
}

// expandRanges spells out "01-03,7", keeping leading zeros.
func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for part := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		low, errLow := strconv.ParseUint(from, 10, 32)
		high, errHigh := strconv.ParseUint(to, 10, 32)
		if errLow != nil || errHigh != nil || high < low || len(from) > 16 {
			return nil, fmt.Errorf("%s is not a number or a rising range", excerpt(part))
		}
		if uint64(len(numbers))+high-low >= topology.MaxNodes {
			return nil, fmt.Errorf("a list holds at most %d names", topology.MaxNodes)
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}
