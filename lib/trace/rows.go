package trace

import (
	"fmt"
	"regexp"
	"slices"
	"sort"

	"weft/machine/probe"
	"weft/machine/units"
)

// mostFamilies bounds the pools of one owner, for scripts whose processes have names that differ by more than a number.
const mostFamilies = 32

// A row shows one process at a time, and passes to another of its family when that one has ended.
type row struct {
	pool *pool
	// track is that of its first process. Mixed says that one of another name has followed.
	track probe.Track
	mixed bool
	place int
	// name is that of its latest process, whose last span ended at freeAt.
	name   string
	freeAt units.Time
}

// title is final only when the trace ends.
func (r *row) title() string {
	if r.mixed {
		return fmt.Sprintf("%s (%d)", r.pool.family, r.place)
	}
	return r.track.Name
}

// A pool has the rows of the processes of one owner whose names differ only in their numbers.
type pool struct {
	family string
	rows   int
	free   []*row // in order of freeAt
}

// firstBusyAt finds the first free row whose last span goes on after an instant.
func (p *pool) firstBusyAt(at units.Time) int {
	return sort.Search(len(p.free), func(i int) bool { return p.free[i].freeAt > at })
}

type rows struct {
	pools   map[string]map[string]*pool // by owner and family
	held    map[int]*row                // by process
	numbers *regexp.Regexp
}

func newRows() rows {
	return rows{pools: map[string]map[string]*pool{}, held: map[int]*row{}, numbers: regexp.MustCompile(`[0-9]+`)}
}

// book gives a process's row for a span. A process keeps the row that it first had.
func (rs *rows) book(process int, track probe.Track, from, to units.Time) *row {
	r := rs.held[process]
	if r == nil {
		p := rs.poolOf(track)
		// Spans are heard when they end, so the rows that have been free for longer are left for those that began earlier.
		if i := p.firstBusyAt(from) - 1; i >= 0 {
			r = p.free[i]
			p.free = slices.Delete(p.free, i, i+1)
		} else {
			p.rows++
			r = &row{pool: p, track: track, place: p.rows}
		}
		rs.held[process], r.name, r.mixed = r, track.Name, r.mixed || track.Name != r.track.Name
	}
	r.freeAt = to
	return r
}

func (rs *rows) poolOf(track probe.Track) *pool {
	if rs.pools[track.Owner] == nil {
		rs.pools[track.Owner] = map[string]*pool{}
	}
	pools, family := rs.pools[track.Owner], rs.numbers.ReplaceAllLiteralString(track.Name, "N")
	if pools[family] == nil && len(pools) >= mostFamilies {
		family = "others"
	}
	if pools[family] == nil {
		pools[family] = &pool{family: family}
	}
	return pools[family]
}

func (rs *rows) release(process int) {
	if r := rs.held[process]; r != nil {
		delete(rs.held, process)
		r.pool.free = slices.Insert(r.pool.free, r.pool.firstBusyAt(r.freeAt), r)
	}
}
