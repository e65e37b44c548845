package report

import (
	"slices"

	"weft/lib/explain"
	"weft/lib/plot"
	"weft/lib/table"
	"weft/machine/probe"
	"weft/machine/units"
)

const (
	// A script may make thousands of worlds. Each gets its sentence, and the last few all their detail.
	mostDetailed = 24
	// Fewer still have plots against time.
	mostPlotted = 8
	// Besides the last machine, as many are drawn as have this many links together.
	mostLinksDrawn = 20_000
)

// Machines collects the explanations of a run's machines. It keeps nothing of their worlds. The zero value is empty.
type Machines struct{ all []section }

// section is one machine's part of the page. Busiest is nil if it has only its sentence.
type section struct {
	Label, Name, Sentence             string
	Elapsed                           units.Time
	Busiest, Latency                  *table.Table
	SharedLinks, LatePhases, Refusals *table.Table
	Histories                         []*plot.Figure
	Drawing                           *drawing
	Open                              bool

	network *network
}

// Add records an explanation under a label, with the present wiring of the machine that it is of, which may be nil.
func (m *Machines) Add(label string, e explain.Explanation, machine probe.Source) {
	m.all = append(m.all, section{
		Label: label, Name: e.Machine, Sentence: e.Bottleneck.Sentence, Elapsed: e.Elapsed,
		Busiest: e.Busiest(), Latency: e.LatencyTable(), network: newNetwork(machine, e),
		SharedLinks: e.SharedLinks(), LatePhases: e.LatePhases(), Refusals: e.Refusals(), Histories: histories(e),
	})
	if old := len(m.all) - 1 - mostPlotted; old >= 0 {
		m.all[old].Histories, m.all[old].LatePhases = nil, nil
	}
	if old := len(m.all) - 1 - mostDetailed; old >= 0 {
		m.all[old] = section{Label: m.all[old].Label, Sentence: m.all[old].Sentence}
	}
}

func (m Machines) sections() []section {
	sections, links := slices.Clone(m.all), 0
	for i := len(sections) - 1; i >= 0; i-- {
		s := &sections[i]
		s.Open = i == len(sections)-1
		if s.network != nil {
			if links += len(s.network.links); s.Open || links <= mostLinksDrawn {
				s.Drawing = s.network.draw()
			}
		}
	}
	return sections
}
