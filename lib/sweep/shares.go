package sweep

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"weft/lib/stats"
)

// sample is a cell, or the stats.Share that it is the value of.
func (r *Record) sample(row int, column string) any {
	if row < len(r.Shares) {
		if share := r.Shares[row][column]; share.Total > 0 {
			return share
		}
	}
	return r.cell(row, column)
}

// sharesOf gives the samples if they can be pooled, which they cannot if some are plain numbers or have another scale.
func sharesOf(samples []any) stats.Shares {
	var shares stats.Shares
	for _, sample := range samples {
		share, ok := sample.(stats.Share)
		if !ok || len(shares) > 0 && share.Scale != shares[0].Scale {
			return nil
		}
		shares = append(shares, share)
	}
	return shares
}

// pooling is what the points of one output have in common.
type pooling struct {
	// counted says that some point has shares, and assumed that the bound of one rests on bursts of one.
	counted, assumed bool
	burst            float64
}

func poolingOf(groups []*group, output int) pooling {
	var points []stats.Shares
	for _, g := range groups {
		if shares := sharesOf(g.samples[output]); shares != nil {
			points = append(points, shares)
		}
	}
	p := pooling{counted: len(points) > 0, burst: stats.UsualBurst(points)}
	p.assumed = p.burst == 0 && slices.ContainsFunc(points, func(shares stats.Shares) bool {
		sum := shares.Pooled()
		return sum.Count == 0 && sum.Burst == 0
	})
	return p
}

// pool gives no interval for one run that counted something, since all of it may have been one burst.
func (p pooling) pool(shares stats.Shares) estimate {
	e := estimate{count: len(shares), pooled: shares.Pooled()}
	if e.mean = e.pooled.Value(); e.count > 1 || e.pooled.Count == 0 {
		interval := shares.Interval(confidence, p.burst)
		e.halfWidth, e.low, e.high = interval.HalfWidth, interval.Low, interval.High
	}
	return e
}

// readableBounds is "< high" for none seen, or else "mean (low to high)", with no more digits than the interval can bear.
func readableBounds(mean, low, high float64) string {
	decimals := max(0, 1-int(math.Floor(math.Log10(max(mean-low, high-mean, 1e-15)))))
	if mean > 0 {
		decimals = max(decimals, -int(math.Floor(math.Log10(mean))))
	}
	text := func(x float64) string { return strconv.FormatFloat(x, 'f', decimals, 64) }
	if mean == 0 {
		return "< " + text(high)
	}
	return fmt.Sprintf("%s (%s to %s)", text(mean), text(low), text(high))
}

// shareNotes names the columns whose upper bounds could take no account of bursts.
func (r *Results) shareNotes() []string {
	if !slices.ContainsFunc(r.records, func(record *Record) bool { return record != nil && record.Shares != nil }) {
		return nil
	}
	var notes []string
	by := r.grouping()
	groups := r.groups(by)
	for i, column := range r.outputs[by.labels:] {
		if poolingOf(groups, i).assumed {
			notes = append(notes, fmt.Sprintf("weft: note: the bound on %s where none was seen holds if they come one at a time; in bursts of N it is N times as high", column))
		}
	}
	return notes
}
