package transport

import (
	"math"

	"weft/machine/units"
)

// window is TCP's congestion window under Reno, CUBIC or DCTCP, in segments.
type window struct {
	size, threshold float64

	// CUBIC, as RFC 9438 names them: W_max, cwnd_prior, W_est and K.
	peak, prior, estimate, plateau float64
	epoch                          units.Time // Never outside congestion avoidance
	lastAck                        units.Time

	// DCTCP's alpha, and the window of data that it is watching.
	alpha                  float64
	watchTo, bytes, marked int64
}

const (
	cubicC      = 0.4
	cubicBeta   = 0.7
	leastWindow = 2
)

func newWindow(initial int) window {
	return window{size: float64(initial), threshold: math.Inf(1), epoch: units.Never, alpha: 1}
}

func (w *window) slowStart() bool { return w.size < w.threshold }

// grow takes newly acknowledged segments from a time when the window was what held the sender back.
func (w *window) grow(algorithm Algorithm, segments float64, now, rtt units.Time) {
	switch {
	case w.slowStart():
		w.size = min(w.size+segments, w.threshold)
	case algorithm == CUBIC:
		w.growCubic(segments, now, rtt)
	default:
		w.size += segments / w.size
	}
	w.lastAck = now
}

// hold takes an acknowledgement from any other time, which CUBIC's clock leaves out.
func (w *window) hold(now units.Time) {
	if w.epoch != units.Never {
		w.epoch += now - w.lastAck
	}
	w.lastAck = now
}

func (w *window) growCubic(segments float64, now, rtt units.Time) {
	if w.epoch == units.Never {
		w.epoch, w.estimate, w.peak = now, w.size, max(w.peak, w.size)
		w.plateau = cubeRoot((w.peak - w.size) / cubicC)
	}
	slope := 3 * (1 - cubicBeta) / (1 + cubicBeta)
	if w.estimate >= w.prior {
		slope = 1
	}
	w.estimate += slope * segments / w.size
	if w.cubic(now) < w.estimate {
		w.size = max(w.size, w.estimate)
		return
	}
	target := min(max(w.cubic(now.Add(rtt)), w.size), 1.5*w.size)
	w.size += (target - w.size) * segments / w.size
}

func (w *window) cubic(at units.Time) float64 {
	t := (at - w.epoch).Seconds() - w.plateau
	return float64(cubicC*t*t*t) + w.peak
}

// cubeRoot is Newton's method from above. The last bit of math.Cbrt depends on the processor.
func cubeRoot(x float64) float64 {
	if x <= 0 {
		return 0
	}
	for root := max(x, 1); ; {
		next := (root + root + x/(root*root)) / 3
		if next >= root {
			return root
		}
		root = next
	}
}

// lost cuts the window for a loss.
func (w *window) lost(algorithm Algorithm) {
	if algorithm != CUBIC {
		w.cutTo(0.5)
		return
	}
	if w.prior = w.size; w.size < w.peak { // fast convergence
		w.peak = w.size * (1 + cubicBeta) / 2
	} else {
		w.peak = w.size
	}
	w.cutTo(cubicBeta)
}

func (w *window) cutTo(share float64) {
	w.threshold = max(w.size*share, leastWindow)
	w.size, w.epoch = min(w.size, w.threshold), units.Never
}

// restart begins slow start again from a size.
func (w *window) restart(size float64) { w.size, w.peak, w.epoch = size, 0, units.Never }

// watchMarks keeps DCTCP's estimate, which takes in one window of data at a time.
func (w *window) watchMarks(gain float64, bytes int64, marked bool, acked, highest int64) {
	if w.bytes += bytes; marked {
		w.marked += bytes
	}
	if acked > w.watchTo && w.bytes > 0 {
		w.alpha = float64((1-gain)*w.alpha) + gain*float64(w.marked)/float64(w.bytes)
		w.watchTo, w.bytes, w.marked = highest, 0, 0
	}
}
