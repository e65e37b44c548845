package daq

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"weft/lib/table"
	"weft/machine/fabric"
	"weft/machine/units"
)

// Headings, as table.Read writes them.
const (
	unitWords     = `b|bytes?|kb|kib|mb|mib`
	sizeHeading   = `^((mean|average)_)?((fragment|frag|payload)s?_?)?(sizes?|length|fragments?|bytes?)(_in)?(_(` + unitWords + `))?$|^(kb|kib|mb|mib)$`
	sourceHeading = `^(source|src|node|host|readout|ru|rob|ros)_?(id|name|number)?$`
	weightHeading = `^(count|counts|weight|entries|events|frequency|probability)$`
	labelHeading  = `^(column1|index|id|run|run_number|timestamp|time(_[a-z]+)?|(event|evt|trigger)_?(id|number|no)?|l1id|bcid)$`
	otherUnit     = `(^|_)(words?|[kmg]?bits?|gb|gib|kbytes?|mbytes?|(kilo|mega)bytes?)$`
	layouts       = `give one column "bytes", with "source" and "count" if you have them, or else a column for each source`
)

// ReadSizes reads the sizes of single events' fragments from CSV text, for sources with the given names. The file has one column of
// sizes, with or without columns for the source and for a count, or else a column for each source and a row for each event.
// Decimal is the decimal mark, or 0 to work it out. The notes name what was skipped or assumed.
func ReadSizes(file, text string, decimal byte, sources []string) (sizes Sizes, notes []string, err error) {
	r := sizesReader{file: file, text: text, decimal: decimal, sources: sources}
	if err := r.survey(); err != nil {
		return nil, nil, err
	}
	if size := r.headings(sizeHeading); len(size) == 1 {
		sizes, err = r.readColumn(size[0])
	} else if slices.Contains(size, "bytes") {
		sizes, err = r.readColumn("bytes")
	} else {
		sizes, err = r.readEvents()
	}
	return sizes, r.notes, err
}

type sizesReader struct {
	file, text string
	decimal    byte
	sources    []string
	// loose is the file with no column asked for, and sheet the file as its layout has it.
	loose, sheet *table.Sheet
	notes        []string
}

func (r *sizesReader) survey() (err error) {
	// The usual heading, if it is there, tells the header from any title above it.
	usual := []table.Column{{Name: "bytes", Kind: table.String, Optional: true}}
	r.loose, err = table.Read(r.file, r.text, table.ReadOptions{Columns: usual, Decimal: r.decimal})
	if err == nil && len(r.loose.Rows) == 0 {
		return fmt.Errorf("%s has no rows under a header; %s", r.file, layouts)
	}
	return err
}

func (r *sizesReader) headings(pattern string) []string {
	matches := regexp.MustCompile(pattern).MatchString
	return slices.DeleteFunc(slices.Clone(r.loose.Columns), func(heading string) bool { return !matches(heading) })
}

func (r *sizesReader) read(columns []table.Column) (err error) {
	if r.sheet, err = table.Read(r.file, r.text, table.ReadOptions{Columns: columns, Decimal: r.decimal, NoteUnused: true}); err != nil {
		return err
	}
	if r.notes = append(r.notes, r.sheet.Notes...); len(r.sheet.Rows) == 0 {
		return fmt.Errorf("%s has no rows", r.file)
	}
	return nil
}

// unitOf is the bytes in the unit that ends a heading.
func unitOf(heading string) float64 {
	return max(1, map[string]float64{"kb": 1e3, "kib": 1 << 10, "mb": 1e6, "mib": 1 << 20}[heading[strings.LastIndexByte(heading, '_')+1:]])
}

func (r *sizesReader) sizeColumn(heading string) table.Column {
	column := table.Column{Name: heading, Kind: table.Integer, Min: new(0.0), Max: new(float64(fabric.MaxMessage) / unitOf(heading))}
	if unitOf(heading) > 1 {
		column.Kind = table.Number
	}
	place := slices.Index(r.loose.Columns, heading)
	for row := range r.loose.Rows {
		if cell, isText := r.loose.At(row, place).(string); isText && strings.HasSuffix(cell, "B") {
			if _, dimension, _ := units.Parse(cell); dimension == units.OfSize {
				column.Lenient = true // some cells have units of their own
			}
		}
	}
	return column
}

// sizesIn gives a column in whole bytes.
func (r *sizesReader) sizesIn(heading string) ([]float64, error) {
	place, unit := slices.Index(r.sheet.Columns, heading), unitOf(heading)
	sizes := make([]float64, len(r.sheet.Rows))
	for row := range sizes {
		switch cell := r.sheet.At(row, place).(type) {
		case float64:
			sizes[row] = math.Round(cell * unit)
		case string:
			size, dimension, _ := units.Parse(cell)
			if dimension != units.OfSize || size < 0 {
				return nil, fmt.Errorf("%s:%d: column %d (%s): %.60q is not a size, such as 1200 or 1.2 kB", r.file, r.sheet.Lines[row], place+1, heading, cell)
			}
			sizes[row] = math.Round(size)
		}
	}
	return sizes, nil
}

// readColumn reads a file with one column of sizes.
func (r *sizesReader) readColumn(heading string) (Sizes, error) {
	columns, source, weight := []table.Column{r.sizeColumn(heading)}, r.headings(sourceHeading), r.headings(weightHeading)
	if len(source) > 0 {
		columns = append(columns, table.Column{Name: source[0], Kind: table.String})
	}
	if len(weight) > 0 {
		columns = append(columns, table.Column{Name: weight[0], Kind: table.Number, Min: new(0.0), Max: new(1e18)})
	}
	if err := r.read(columns); err != nil {
		return nil, err
	}
	sizes, err := r.sizesIn(heading)
	if err != nil {
		return nil, err
	}
	var labels []label
	bins := map[string][]bin{}
	for row, size := range sizes {
		name, b := "", bin{size, 1}
		if len(source) > 0 {
			name, _ = r.sheet.At(row, slices.Index(r.sheet.Columns, source[0])).(string)
		}
		if len(weight) > 0 {
			b.weight, _ = r.sheet.At(row, slices.Index(r.sheet.Columns, weight[0])).(float64)
		}
		if bins[name] == nil {
			labels = append(labels, label{name, r.sheet.Lines[row]})
		}
		bins[name] = append(bins[name], b)
	}
	if len(source) > 0 {
		if labels, err = r.match(labels, func(name string) string { return name }); err != nil {
			return nil, err
		}
	}
	var samples []*sample
	for _, l := range labels {
		if !slices.ContainsFunc(bins[l.name], func(b bin) bool { return b.weight > 0 }) {
			return nil, fmt.Errorf("%s:%d: the column %s is 0 in every row for this source", r.file, l.line, weight[0])
		}
		samples = append(samples, newSample(bins[l.name]))
	}
	return sampleSizes(slices.Repeat(samples, len(r.sources)/len(samples))), nil
}

// readEvents reads a file with a column for each source.
func (r *sizesReader) readEvents() (Sizes, error) {
	if other := r.headings(otherUnit); len(other) > 0 {
		return nil, fmt.Errorf("%s: the heading %s has a unit that is not B, kB, KiB, MB or MiB", r.file, other[0])
	}
	var labels []label
	var columns []table.Column
	skipped := r.headings(labelHeading)
	for _, heading := range r.loose.Columns {
		if !slices.Contains(skipped, heading) && r.hasFigures(heading) {
			labels, columns = append(labels, label{name: heading}), append(columns, r.sizeColumn(heading))
		}
	}
	if len(labels) < 2 && len(r.sources) != len(labels) || len(r.headings(sourceHeading+"|"+weightHeading)) > 0 {
		return nil, fmt.Errorf("%s: no heading names the sizes, among %.200q; %s", r.file, strings.Join(r.loose.Columns, ", "), layouts)
	}
	unit, punctuation := regexp.MustCompile(`(_(`+unitWords+`))+$`), regexp.MustCompile(`[^\pL\pN]+`)
	labels, err := r.match(labels, func(name string) string {
		return unit.ReplaceAllString(punctuation.ReplaceAllString(strings.ToLower(name), "_"), "")
	})
	if err == nil {
		err = r.read(columns)
	}
	if err != nil {
		return nil, err
	}
	rows := make([][]float64, len(r.sheet.Rows))
	for _, l := range labels {
		sizes, err := r.sizesIn(l.name)
		if err != nil {
			return nil, err
		}
		for row, size := range sizes {
			rows[row] = append(rows[row], size)
		}
	}
	return eventSizes(rows), nil
}

// hasFigures is false of a column that is empty, or holds remarks.
func (r *sizesReader) hasFigures(heading string) bool {
	place := slices.Index(r.loose.Columns, heading)
	return slices.ContainsFunc(r.loose.Rows, func(row []any) bool {
		text, isText := row[place].(string)
		return row[place] != nil && (!isText || strings.IndexAny(text, "0123456789") == 0)
	})
}
