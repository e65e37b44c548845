package bindings

import (
	"slices"
	"strings"

	"weft/bindings/internal/coupling"
	"weft/bindings/internal/rtikit"
	"weft/bindings/internal/simulation"
	"weft/lib/plot"
	"weft/lib/report"
	"weft/lib/stats"
	"weft/lib/table"
)

// Results holds the rows that the script has added with result.
func (s *Session) Results() *table.Table { return &s.host.Results }

// Shares holds the counts behind the results' cells, by row and column, as far as the last row that has any.
func (s *Session) Shares() []map[string]stats.Share { return s.host.Shares }

// Plots draws the declared plots, in order. One that cannot be drawn is nil, and the error says where it was declared and why.
func (s *Session) Plots() ([]*plot.Figure, error) { return s.plots.Figures() }

// PlotSpecs lists the plots that the script has declared over its results.
// A parameter that the arguments leave at its default splits no lines, and is left out of By.
func (s *Session) PlotSpecs() []plot.Spec { return s.plots.Specs() }

// PlotsWithData says where the script has declared the other plots, which have data of their own.
func (s *Session) PlotsWithData() []string { return s.plots.WithData() }

// AddToReport gives a page the script's sections, and the notes on its inputs.
func (s *Session) AddToReport(page *report.Page) { s.script.AddToReport(page) }

// Unstarted says which processes, other than daemons, never started, or returns "" if there are none.
func (s *Session) Unstarted() string {
	if s.left != nil {
		return s.left.Unstarted
	}
	return simulation.Unstarted(s.world)
}

// Undelivered says what was missed in the current world by resigning, leaving a group or starting no transfer, or returns "".
func (s *Session) Undelivered() string {
	if s.left != nil {
		return s.left.Undelivered
	}
	notes := slices.Concat(rtikit.UndeliveredEvents(s.host), coupling.Unstarted(s.host), []string{rtikit.UndeliveredMulticasts(s.host)})
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}
