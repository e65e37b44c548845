// Package plotting declares the module plot.
package plotting

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"weft/bindings/internal/api"
	"weft/bindings/internal/script"
	"weft/lib/plot"
	"weft/lib/stats"
)

// columnNames is one name or a list of them.
type columnNames []string

func (n *columnNames) DecodeLua(r *api.Runtime, value api.Value) error {
	if name, ok := api.AsString(value); ok {
		*n = columnNames{name}
		return nil
	}
	if api.IsTable(value) {
		return r.Decode(value, (*[]string)(n))
	}
	return r.Mismatch("a column's name, or a list of them", value)
}

type plotOptions struct {
	Title  string    `doc:"By default, one is made from the columns' names."`
	XLabel string    `doc:"By default the column's name, with a unit at its end spelled out."`
	YLabel string    `doc:"Likewise."`
	Data   api.Value `type:"table|histogram" doc:"A list of rows to draw in place of the script's results. A histogram also takes a list of numbers, or a stats.histogram."`
}

type logOptions struct {
	LogX bool `doc:"Makes the x axis logarithmic."`
	LogY bool `doc:"Makes the y axis logarithmic."`
}

type linesOptions struct {
	X     string      `required:"true" doc:"The column along the bottom. It may hold text."`
	Y     columnNames `required:"true" type:"string|string[]" doc:"The column to draw, or one for each line."`
	By    columnNames `type:"string|string[]" doc:"Draws a line for each value of these columns."`
	Error columnNames `type:"string|string[]" doc:"A column of half widths for the error bars of each y."`
	logOptions
	plotOptions
}

type histogramOptions struct {
	X    string      `doc:"The column of samples. It is not needed if data has no columns."`
	By   columnNames `type:"string|string[]" doc:"Draws a histogram for each value of these columns."`
	Bins int         `min:"1" max:"1000" doc:"How many bars there are; by default, more for more samples."`
	logOptions
	plotOptions
}

type heatMapOptions struct {
	X    string `required:"true" doc:"The column along the bottom. Each of its values gets a slot of the same width."`
	Y    string `required:"true" doc:"The column up the side."`
	Z    string `required:"true" doc:"The column that gives the colour."`
	LogZ bool   `doc:"Makes the colour scale logarithmic."`
	plotOptions
}

// Plots holds the plots that a script has declared.
type Plots struct {
	host     *api.Host
	params   func() []script.Param
	declared []*declaredPlot
	// borrowed are those of the last experiment.run, whose rows and plots serve a script that has none.
	borrowed *Plots
}

// New starts with no plots. A plot may name any of the script's parameters as a column.
func New(host *api.Host, params func() []script.Param) *Plots {
	return &Plots{host: host, params: params}
}

// Borrow takes the plots of an experiment that has run.
func (s *Plots) Borrow(experiment *Plots) { s.borrowed = experiment }

// Adopt declares here too what another session has declared. Each plot goes on drawing that session's rows.
func (s *Plots) Adopt(other *Plots) {
	for _, p := range other.declared {
		if !slices.Contains(s.declared, p) {
			s.declared = append(s.declared, p)
		}
	}
}

// Module declares plot.
func (s *Plots) Module() api.Module {
	return api.Module{
		Name: "plot",
		Doc: "Pictures of a script's results. Declaring one costs nothing: it is drawn by --plot or --report, at the prompt, " +
			"or by its own methods, from the rows that there are by then. With no results and no data, it draws the rows of the last experiment.run.",
		Funcs: []api.Func{
			{
				Name: "lines", Sig: "(options: table): figure", Options: linesOptions{}, Call: s.plotLines,
				Doc: "Declares a plot of lines. Rows that share an x are drawn as their mean with its 95% interval, " +
					"and a point is hollow if its row has saturated = true.",
			},
			{Name: "histogram", Sig: "(options: table): figure", Options: histogramOptions{}, Call: s.plotHistogram, Doc: "Declares a histogram."},
			{
				Name: "heatmap", Sig: "(options: table): figure", Options: heatMapOptions{},
				Doc: "Declares a heat map. Rows that share a cell are drawn as their mean.",
				Call: func(c api.Call) int {
					o := api.Options[heatMapOptions](c, 1)
					return s.declarePlot(c, plot.Spec{Kind: plot.HeatMap, X: o.X, Y: []string{o.Y}, Z: o.Z, LogZ: o.LogZ}, o.plotOptions)
				},
			},
			{
				Name: "show", Sig: "()", Doc: "Prints every plot declared so far, as text. If there are none, it prints those of the last experiment.run.",
				Call: func(c api.Call) int {
					shown := s.declared
					if shown == nil && s.borrowed != nil {
						shown = s.borrowed.declared
					}
					for _, p := range shown {
						_, err := io.WriteString(s.host.Stdout, p.Display()+"\n")
						c.Check(err)
					}
					return 0
				},
			},
		},
		Classes: []api.Class{figureClass(), s.watchClass()},
	}
}

func (s *Plots) plotLines(c api.Call) int {
	o := api.Options[linesOptions](c, 1)
	if len(o.Y) == 0 {
		c.Raise("y: name at least one column")
	}
	if len(o.Error) > 0 && len(o.Error) != len(o.Y) {
		c.Raise("error: name one column for each of the %d in y, got %d", len(o.Y), len(o.Error))
	}
	return s.declarePlot(c, plot.Spec{Kind: plot.Lines, X: o.X, Y: o.Y, By: o.By, Error: o.Error, LogX: o.LogX, LogY: o.LogY}, o.plotOptions)
}

const (
	sampleColumn = "value"
	// weightColumn has a name that no script would give to x.
	weightColumn = "\x00count"
)

func (s *Plots) plotHistogram(c api.Call) int {
	o := api.Options[histogramOptions](c, 1)
	spec := plot.Spec{Kind: plot.Histogram, X: cmp.Or(o.X, sampleColumn), By: o.By, Bins: o.Bins, LogX: o.LogX, LogY: o.LogY}
	if o.X == "" && o.Data == nil {
		c.Raise("name a column with x, or give samples as data")
	}
	if histogramIn(o.Data) != nil {
		spec.Y = []string{weightColumn}
	}
	return s.declarePlot(c, spec, o.plotOptions)
}

func histogramIn(data api.Value) *stats.Histogram {
	h, _ := api.Held[*stats.Histogram](data)
	return h
}

func (s *Plots) declarePlot(c api.Call, spec plot.Spec, o plotOptions) int {
	if o.Data != nil && !api.IsTable(o.Data) && (spec.Kind != plot.Histogram || histogramIn(o.Data) == nil) {
		c.Raise("data: %v", c.Runtime().Mismatch("a list", o.Data))
	}
	spec.Title, spec.XLabel, spec.YLabel = o.Title, o.XLabel, o.YLabel
	return s.declare(c, &declaredPlot{spec: spec, data: o.Data})
}

func (s *Plots) declare(c api.Call, p *declaredPlot) int {
	p.plots, p.runtime, p.where = s, c.Runtime(), c.Runtime().ScriptOf(c.Process()).Where()
	s.declared = append(s.declared, p)
	return c.Return(p)
}

// Figures draws the declared plots, in order. One that cannot be drawn is nil, and the error says where it was declared and why.
func (s *Plots) Figures() ([]*plot.Figure, error) {
	figures, problems := make([]*plot.Figure, len(s.declared)), make([]error, len(s.declared))
	for i, p := range s.declared {
		var err error
		if figures[i], err = p.figure(); err != nil {
			problems[i] = fmt.Errorf("%s: the plot cannot be drawn: %w", p.where, err)
		}
	}
	return figures, errors.Join(problems...)
}

// Specs lists the plots that the script has declared over its results.
// A parameter that the arguments leave at its default splits no lines, and is left out of By.
func (s *Plots) Specs() []plot.Spec {
	atDefault := func(name string) bool {
		return !slices.Contains(s.host.Results.Columns, name) &&
			slices.ContainsFunc(s.params(), func(param script.Param) bool { return param.Name == name && !param.Given })
	}
	var specs []plot.Spec
	for _, p := range s.declared {
		if spec := p.spec; p.data == nil {
			spec.By = slices.DeleteFunc(slices.Clone(spec.By), atDefault)
			specs = append(specs, spec)
		}
	}
	return specs
}

// WithData says where the script has declared the other plots, which have data of their own.
func (s *Plots) WithData() []string {
	var places []string
	for _, p := range s.declared {
		if p.data != nil && !slices.Contains(places, p.where) {
			places = append(places, p.where)
		}
	}
	return places
}
