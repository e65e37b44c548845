package repl

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// unknownTotal makes a bar that only counts.
const unknownTotal = -1

// progress is a bar on standard error, drawn only on a terminal and never in colour.
type progress struct{ bar *progressbar.ProgressBar }

func (a *app) newProgress(total int, what string) progress {
	return progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(a.Stderr), progressbar.OptionSetVisibility(isTerminal(a.Stderr)),
		progressbar.OptionSetDescription(what), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)}
}

// A bar that cannot be drawn is no reason to stop the work.
func (p progress) set(done int) { _ = p.bar.Set(done) }
func (p progress) clear()       { _ = p.bar.Clear() }
