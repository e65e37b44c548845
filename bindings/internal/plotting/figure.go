package plotting

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"weft/bindings/internal/api"
	"weft/lib/plot"
	"weft/lib/table"
	"weft/lib/watch"
)

// declaredPlot reads its data only when a picture is asked for.
type declaredPlot struct {
	plots   *Plots
	runtime *api.Runtime
	spec    plot.Spec
	data    api.Value // nil for the script's results
	where   string
}

func figureClass() api.Class {
	drawn := func(c api.Call) *plot.Figure {
		figure, err := api.Self[*declaredPlot](c).figure()
		c.Check(err)
		return figure
	}
	return api.Class{
		Name: "figure", Doc: "A declared plot. The prompt and show draw it as text.", Type: reflect.TypeFor[*declaredPlot](), Timeless: true,
		Methods: []api.Func{
			{
				Name: "save", Sig: "(file: string)", Doc: "Writes the plot to a file whose name ends in .svg, .png, .pdf or .txt.",
				Call: func(c api.Call) int {
					c.Check(drawn(c).Save(c.Host().FS, c.String(2)))
					return 0
				},
			},
			{Name: "text", Sig: "(): string", Doc: "The plot in characters.", Call: func(c api.Call) int { return c.Return(drawn(c).String()) }},
		},
	}
}

func (s *Plots) watchClass() api.Class {
	return api.Class{Name: "watch", Type: reflect.TypeFor[*watch.Watch](), Timeless: true, Methods: []api.Func{{
		Name: "plot", Sig: "(): figure", Doc: "Declares a plot of the series against time. It shows whatever has been seen when it is drawn.",
		Call: func(c api.Call) int {
			api.Self[*watch.Watch](c)
			return s.declare(c, &declaredPlot{data: c.Value(1)})
		},
	}}}
}

func (p *declaredPlot) figure() (*plot.Figure, error) {
	if w, ok := api.Held[*watch.Watch](p.data); ok {
		spec, rows := w.Series().Plot(w.Name, w.Unit)
		return spec.Figure(rows)
	}
	rows, err := p.rows()
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	figure, err := p.spec.Figure(p.withParameters(rows))
	if err != nil {
		return nil, err
	}
	for _, omission := range figure.Omissions() {
		p.plots.host.Note("%s: the plot is not whole: %s", p.where, omission)
	}
	return figure, nil
}

// withParameters adds a column for each parameter that the plot names and the rows lack, as a sweep's rows have.
func (p *declaredPlot) withParameters(rows *table.Table) *table.Table {
	named := slices.Concat([]string{p.spec.X, p.spec.Z}, p.spec.Y, p.spec.By, p.spec.Error)
	for _, param := range p.plots.params() {
		if !slices.Contains(named, param.Name) || slices.Contains(rows.Columns, param.Name) {
			continue
		}
		wider := &table.Table{Columns: append(slices.Clone(rows.Columns), param.Name)}
		for _, row := range rows.Rows {
			cells := make([]any, len(wider.Columns))
			copy(cells, row)
			cells[len(rows.Columns)], wider.Rows = param.Cell, append(wider.Rows, cells)
		}
		rows = wider
	}
	return rows
}

func (p *declaredPlot) rows() (*table.Table, error) {
	if p.data == nil {
		if borrowed := p.plots.borrowed; borrowed != nil && len(p.plots.host.Results.Rows) == 0 {
			return &borrowed.host.Results, nil
		}
		return &p.plots.host.Results, nil
	}
	rows := &table.Table{}
	if h := histogramIn(p.data); h != nil {
		rows.Columns = []string{p.spec.X, weightColumn}
		h.Buckets(func(centre float64, count int64) { rows.Rows = append(rows.Rows, []any{centre, float64(count)}) })
		return rows, nil
	}
	items, err := p.runtime.List(p.data)
	for i, item := range items {
		cells, err := p.cells(item)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
		rows.Add(cells...)
	}
	return rows, err
}

func (p *declaredPlot) cells(item api.Value) ([]table.Cell, error) {
	if record, ok := api.AsTable(item); ok {
		return p.runtime.Cells(record)
	}
	if n, ok := api.AsNumber(item); ok && p.spec.Kind == plot.Histogram {
		return []table.Cell{{Column: p.spec.X, Value: n}}, nil
	}
	return nil, p.runtime.Mismatch("a table such as {x = 1, y = 2}", item)
}

// Display makes the plot an inspect.Picture.
func (p *declaredPlot) Display() string {
	figure, err := p.figure()
	if err != nil {
		return "The plot cannot be drawn: " + err.Error()
	}
	return strings.TrimSuffix(figure.String(), "\n")
}
