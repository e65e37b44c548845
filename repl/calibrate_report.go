package repl

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"weft/lib/calibrate"
	"weft/lib/table"
	"weft/machine/loggp"
	"weft/machine/units"
)

// printCalibration keeps standard output to the one table when a program will read it.
func (a *app) printCalibration(result calibrate.Result, sources []string, flags calibrateFlags) error {
	if err := comparisonTable(result.Comparisons).Write(a.Stdout, flags.format); err != nil {
		return err
	}
	prose, format := a.Stdout, flags.format
	if format == table.CSV || format == table.JSON {
		prose, format = a.Stderr, table.Text
	}
	var text strings.Builder
	if err := describeProfile(&text, result.Profile, format); err != nil {
		return err
	}
	fmt.Fprintf(&text, "\nRead %s.\n", strings.Join(sources, "; "))
	for _, comparison := range result.Comparisons {
		describeErrors(&text, comparison)
	}
	fmt.Fprintf(&text, "\nThe data cannot determine:\n- %s\n\n", strings.Join(result.Undetermined, "\n- "))
	if flags.out == "" {
		text.WriteString("Add --out FILE to save the profile.\n")
	} else {
		fmt.Fprintf(&text, "Wrote %s.\n", flags.out)
	}
	_, err := io.WriteString(prose, text.String())
	for _, note := range result.Notes {
		a.warn("note: %s", note)
	}
	for _, warning := range result.Warnings {
		a.warn("warning: %s", warning)
	}
	return err
}

func describeErrors(text *strings.Builder, c calibrate.Comparison) {
	fitted, heldOut := c.Errors()
	errors := fmt.Sprintf("at %d sizes: median %.1f%%, worst %.1f%%.", len(c.Rows), 100*fitted.Median, 100*fitted.Worst)
	if len(c.Rows) == 1 {
		errors = fmt.Sprintf("at %v: %.1f%%.", c.Rows[0].Size, 100*fitted.Worst)
	}
	switch first := c.Rows[0]; {
	case first.Kind != calibrate.Collective:
		fmt.Fprintf(text, "Error of the %s %s On sizes held out of the fit: median %.1f%%, worst %.1f%%.\n", c.Test, errors, 100*heldOut.Median, 100*heldOut.Worst)
	case first.HeldOut == 0:
		fmt.Fprintf(text, "Error of the fitted %s on %d ranks of one node, %s\n", c.Test, c.Ranks, errors)
	case c.Nodes == 1:
		fmt.Fprintf(text, "Error of the predicted %s on %d ranks of one node, %s Give it to --inside to fit it.\n", c.Test, c.Ranks, errors)
	default:
		fmt.Fprintf(text, "Error of the predicted %s on %d ranks of %d nodes, %s\n", c.Test, c.Ranks, c.Nodes, errors)
	}
}

func describeProfile(text *strings.Builder, p loggp.Profile, format table.Format) error {
	known := p.Software
	text.WriteString("\nThe profile:\n\n")
	if err := segmentTable(p.Segments).Write(text, format); err != nil {
		return err
	}
	fmt.Fprintf(text, "\nMPI's eager limit is %d bytes.\n", known.EagerLimit)
	if p.Inside == nil {
		return nil
	}
	fmt.Fprintf(text, "\nInside a node of %d cores:\n\n", p.Cores)
	err := segmentTable(p.Inside).Write(text, format)
	fmt.Fprintf(text, "\nThe eager limit there is %d bytes.\n", known.InsideEagerLimit)
	if p.CacheBandwidth > 0 {
		fmt.Fprintf(text, "All its copies together reach %v, or %v with messages of up to %v.\n", p.MemoryBandwidth, p.CacheBandwidth, p.CacheLimit)
	} else if p.MemoryBandwidth > 0 {
		fmt.Fprintf(text, "All its copies together reach %v.\n", p.MemoryBandwidth)
	}
	fmt.Fprintf(text, "Reducing takes %v and runs at %v. Copying takes %v a block and runs at %v.\n",
		known.ReduceOverhead, known.ReduceRate, known.CopyOverhead, known.CopyRate)
	if len(known.SharedSteps) > 0 {
		fmt.Fprintf(text, "Messages do not explain its allreduce, which is given steps in shared memory, of %v and more.\n", known.SharedSteps[0].Latency)
	}
	return err
}

// comparisonTable shows times and rates as the benchmarks do. It says where they ran if there is a collective.
func comparisonTable(comparisons []calibrate.Comparison) *table.Table {
	percent := func(got, want float64) float64 { return math.Round(1000*(got/want-1)) / 10 }
	report := &table.Table{Columns: []string{"test", "bytes", "unit", "measured", "simulated", "error_percent", "held_out_error_percent"}}
	if slices.ContainsFunc(comparisons, func(c calibrate.Comparison) bool { return c.Rows[0].Kind == calibrate.Collective }) {
		report.Columns = append(report.Columns, "nodes", "ranks")
	}
	for _, c := range comparisons {
		for _, row := range c.Rows {
			unit, shown := "us", func(seconds float64) float64 { return seconds * 1e6 }
			if row.Kind.IsRate() {
				unit, shown = "MB/s", func(seconds float64) float64 { return float64(row.Size) / seconds / 1e6 }
			}
			measured := shown(row.Measured)
			var heldOut any
			if row.HeldOut > 0 {
				heldOut = percent(shown(row.HeldOut), measured)
			}
			report.Rows = append(report.Rows, []any{
				c.Test, float64(row.Size), unit, measured, shown(row.Simulated), percent(shown(row.Simulated), measured), heldOut,
				float64(c.Nodes), float64(c.Ranks),
			}[:len(report.Columns)])
		}
	}
	return report
}

// segmentTable has the processors' costs only if there are any.
func segmentTable(segments []loggp.Segment) *table.Table {
	report := &table.Table{Columns: []string{"from_bytes", "latency_us", "gap_us", "bandwidth_mb_per_s", "stream_bandwidth_mb_per_s"}}
	if slices.ContainsFunc(segments, func(s loggp.Segment) bool { return s.SendBandwidth > 0 }) {
		report.Columns = append(report.Columns, "send_overhead_us", "recv_overhead_us", "send_bandwidth_mb_per_s")
	} else if slices.ContainsFunc(segments, func(s loggp.Segment) bool { return s.SendOverhead > 0 }) {
		report.Columns = append(report.Columns, "send_overhead_us", "recv_overhead_us")
	}
	for _, s := range segments {
		var sendBandwidth any
		if s.SendBandwidth > 0 {
			sendBandwidth = float64(s.SendBandwidth / units.MBPerSecond)
		}
		report.Rows = append(report.Rows, []any{
			float64(s.From), s.Latency.Seconds() * 1e6, s.Gap.Seconds() * 1e6,
			float64(s.Bandwidth / units.MBPerSecond), float64(cmp.Or(s.StreamBandwidth, s.Bandwidth) / units.MBPerSecond),
			s.SendOverhead.Seconds() * 1e6, s.RecvOverhead.Seconds() * 1e6, sendBandwidth,
		}[:len(report.Columns)])
	}
	return report
}
