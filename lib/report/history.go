package report

import (
	"fmt"
	"slices"

	"weft/lib/explain"
	"weft/lib/plot"
	"weft/lib/watch"
	"weft/machine/probe"
)

// histories plots against time the queues that matter most, and then the whole machine's pauses or waits for credit, drops and refusals.
// There are none unless the world kept histories, and a handful at most, however large the machine.
func histories(e explain.Explanation) []*plot.Figure {
	var figures []*plot.Figure
	add := func(title string, part explain.Part, measure probe.Measure, series watch.Series) {
		spec, rows := series.Plot(title, part.Tap.Unit(measure))
		if figure, err := spec.Figure(rows); err == nil {
			figures = append(figures, figure)
		}
	}
	var shown []string
	addQueue := func(role string, part explain.Part) {
		if slices.Contains(shown, part.Name) {
			return
		}
		for _, measure := range []probe.Measure{probe.Level, probe.Waiting} {
			if h := part.Tap.Kept(measure); h != nil {
				shown = append(shown, part.Name)
				add(role+": "+part.Name, part, measure, watch.Series{Buckets: h.Buckets(e.Elapsed)})
			}
		}
	}
	elsewhere := "The longest queue"
	if i := slices.IndexFunc(e.Parts, func(p explain.Part) bool { return p.Name == e.Bottleneck.Name }); i >= 0 {
		role := "The tightest spot"
		if e.Limited {
			role = "The bottleneck"
		}
		if addQueue(role, e.Parts[i]); shown == nil && e.Parts[i].Tap != nil {
			elsewhere = role + " had no queue. " + elsewhere
		}
	}
	if longest, ok := longestQueue(e.Parts); ok && (shown == nil || longest.PeakQueue > 2*peakOf(e.Parts, shown[0])) {
		addQueue(elsewhere, longest)
	}
	var totals []total
	for _, measure := range []probe.Measure{probe.Pauses, probe.Stalled, probe.Drops, probe.Refusals} {
		if measure == probe.Stalled && totals != nil {
			continue // the pauses are their cause
		}
		if t := sum(e, measure); t.parts > 0 {
			if totals = append(totals, t); measure == probe.Drops || measure == probe.Refusals {
				addQueue("Where most "+t.worst.Tap.Unit(measure)+" were", t.worst)
			}
		}
	}
	for _, t := range totals {
		add(t.title(), t.worst, t.measure, t.Series)
	}
	return figures
}

func longestQueue(parts []explain.Part) (longest explain.Part, found bool) {
	for _, part := range parts {
		if part.PeakQueue > longest.PeakQueue && part.Tap.Kept(probe.Level) != nil {
			longest, found = part, true
		}
	}
	return longest, found
}

func peakOf(parts []explain.Part, name string) int {
	return parts[slices.IndexFunc(parts, func(p explain.Part) bool { return p.Name == name })].PeakQueue
}

// A total is a count, or the mean of a level in each bucket, summed over all the parts that had any.
type total struct {
	watch.Series
	measure probe.Measure
	parts   int
	worst   explain.Part
}

func sum(e explain.Explanation, measure probe.Measure) total {
	t, most := total{Series: watch.Series{Counted: measure.Counted()}, measure: measure}, 0.0
	for _, part := range e.Parts {
		h := part.Tap.Kept(measure)
		if h == nil {
			continue
		}
		own := watch.Series{Buckets: h.Buckets(e.Elapsed), Counted: t.Counted}
		amount := own.Whole().Mean
		if amount == 0 {
			continue
		} else if amount > most {
			t.worst, most = part, amount
		}
		if t.parts++; t.parts == 1 {
			t.Buckets = make([]probe.Bucket, len(own.Buckets))
		}
		for i, b := range own.Buckets { // kept histories all have the same buckets
			all := t.Buckets[i].Mean + b.Mean
			t.Buckets[i] = probe.Bucket{From: b.From, To: b.To, Min: all, Mean: all, Max: all}
		}
	}
	return t
}

func (t total) title() string {
	if t.measure == probe.Stalled {
		return "Links waiting for credit, longest " + t.worst.Name
	}
	what := map[probe.Measure]string{probe.Pauses: "Pauses", probe.Drops: "Drops", probe.Refusals: "Refusals"}[t.measure]
	if t.parts == 1 {
		return fmt.Sprintf("%s: %.0f, all at %s", what, t.Whole().Mean, t.worst.Name)
	}
	return fmt.Sprintf("%s: %.0f at %d places, most at %s", what, t.Whole().Mean, t.parts, t.worst.Name)
}
