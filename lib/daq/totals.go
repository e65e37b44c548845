package daq

import "weft/machine/units"

// Totals are what a front end measured after its warm-up.
type Totals struct {
	Duration units.Time `doc:"The time that was measured."`
	Offered  int64      `doc:"The triggers in that time."`
	Refused  int64      `doc:"Those that were refused."`
	Losses   Losses     `doc:"The refused triggers, by the first of these causes that applied."`
	Behind   int64      `doc:"The events by which the backlog of unfinished ones grew, unless chance explains it, or by which a bucket was still filling. A longer run would lose these too."`
	Swing    int64      `doc:"The events by which that backlog's level moved otherwise. A loss of this size could have gone unseen."`
	TooShort bool       `doc:"Whether the run was too short to tell its start from a rate that holds."`
	Dead     float64    `doc:"The share of the time in which a trigger would have been refused."`
	Peak     float64    `type:"size" doc:"The most that one source held, in the whole run."`
}

// Losses count refused triggers.
type Losses struct {
	DeadTime     int64 `doc:"Too soon after the last that was accepted."`
	Bucket       int64 `doc:"A leaky bucket was full."`
	Derandomiser int64 `doc:"The derandomiser was full."`
	Busy         int64 `doc:"A source's buffer was full."`
}

func (l Losses) since(earlier Losses) Losses {
	return Losses{l.DeadTime - earlier.DeadTime, l.Bucket - earlier.Bucket, l.Derandomiser - earlier.Derandomiser, l.Busy - earlier.Busy}
}

func (l Losses) sum() int64 { return l.DeadTime + l.Bucket + l.Derandomiser + l.Busy }
