package explain

import (
	"fmt"
	"slices"
	"strings"

	"weft/lib/table"
	"weft/machine/probe"
	"weft/machine/units"
)

const (
	// Late phases are mentioned if they lost this share of all the phases' time.
	mentionedAbove = 0.005
	// They are the bottleneck, where nothing is saturated, if they lost this share of the run.
	decisiveAbove = 0.05
)

// addPhases names the shared links that made phases late.
func (e *Explanation) addPhases(phases probe.Phases) {
	if phases.Late == 0 || float64(phases.Lost) < mentionedAbove*float64(phases.Length) {
		return
	}
	e.Phases = phases
	worst, b := phases.Links[0], &e.Bottleneck
	cost := fmt.Sprintf("set the pace of %d of %s, and cost %v, which is %s of the run.",
		phases.Late, plural(int64(phases.Count), "phase"), roughly(phases.Lost), finePercent(e.share(phases.Lost)))
	if len(phases.Links) == 1 {
		cost += fmt.Sprintf(" It is %s, shared by %s.", worst.Name, listFlows(worst))
	} else {
		cost += fmt.Sprintf(" The costliest is %s, in %s, shared by such flows as %s.", worst.Name, plural(int64(worst.Phases), "phase"), listFlows(worst))
	}
	links := plural(int64(len(phases.Links)), "shared link")
	part := slices.IndexFunc(e.Parts, func(p Part) bool { return p.Name == worst.Name })
	if b.Saturated || part < 0 || e.share(phases.Lost) < decisiveAbove {
		b.Sentence += fmt.Sprintf("\nPhases were late: %s %s", links, cost)
		return
	}
	*b = blame(e.Parts[part], fmt.Sprintf("The bottleneck is the sharing of links, though none is saturated on average: %s %s", links, cost))
	b.Count = len(phases.Links)
}

func listFlows(link probe.SharedLink) string {
	const named = 3
	flows := link.Flows
	if len(flows) > named+1 || link.Others {
		flows = append(slices.Clone(flows[:min(len(flows), named)]), "others")
	}
	last := len(flows) - 1
	if last == 0 {
		return flows[0]
	}
	return strings.Join(flows[:last], ", ") + " and " + flows[last]
}

// roughly rounds a time to three figures.
func roughly(t units.Time) units.Time {
	step := units.Time(1)
	for t/step >= 1000 {
		step *= 10
	}
	return (t + step/2) / step * step
}

func microseconds(t units.Time) float64 { return rounded(1e6*t.Seconds(), 1) }

// SharedLinks tabulates the costliest of the links that made phases late. It has no rows unless there are several.
func (e Explanation) SharedLinks() *table.Table {
	const shown = 8
	rows, links := &table.Table{Columns: []string{"shared_link", "phases", "lost_us", "flows_in_its_worst_phase"}}, e.Phases.Links
	if len(links) < 2 {
		return rows
	}
	var rest units.Time
	for i, link := range links {
		if i < shown {
			rows.Rows = append(rows.Rows, []any{link.Name, float64(link.Phases), microseconds(link.Lost), listFlows(link)})
		} else {
			rest += link.Lost
		}
	}
	if len(links) > shown {
		rows.Rows = append(rows.Rows, []any{plural(int64(len(links)-shown), "other link"), nil, microseconds(rest), nil})
	}
	return rows
}

// LatePhases tabulates each late phase, with the link of its last message.
func (e Explanation) LatePhases() *table.Table {
	rows := &table.Table{Columns: []string{"phase", "start_us", "length_us", "lost_us", "shared_links", "first_of_them", "its_flows"}}
	for _, p := range e.Phases.First {
		rows.Rows = append(rows.Rows, []any{
			float64(p.Number), microseconds(p.Start), microseconds(p.Length), microseconds(p.Lost), float64(p.LinkCount), p.Links[0].Name, listFlows(p.Links[0]),
		})
	}
	return rows
}
