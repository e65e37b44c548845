package mpi

import (
	"weft/lib/mpi/internal/critical"
	"weft/lib/mpi/internal/ops"
	"weft/lib/mpi/internal/player"
	"weft/machine/units"
)

// pathSteps bounds the steps in which a critical path is told.
const pathSteps = 200

// Replayed is what a replay found.
type Replayed struct {
	Format   string       `doc:"\"weft\", \"goal\" or \"simgrid\"."`
	Time     units.Time   `doc:"From the start until the last rank has ended."`
	Measured *units.Time  `doc:"What the recorded run took. Only weft's own recordings have it."`
	Messages int64        `doc:"The messages sent, with those of the collectives and without handshakes."`
	Bytes    units.Size   `doc:"Their bytes."`
	Ranks    []RankTimes  `doc:"For each rank, its time, and the computing, communicating and waiting that add up to it. The first is the trace's rank 0."`
	Path     CriticalPath `doc:"The critical path: computing, overhead, network and queued, which add up to time, and its steps in order."`
	WhatIf   *WhatIf      `doc:"The time on machines that differ: half_latency, double_bandwidth, and the unchanged that they compare with."`
}

// RankTimes divides the time from the start until a rank has ended.
type RankTimes struct {
	Time units.Time
	// Computing is the program's own work.
	Computing units.Time
	// Communicating is the processor's time for messages, and the rank's idle time while the next message was on its way.
	Communicating units.Time
	// Waiting is its idle time before that message set off, and the time for which it had no core.
	Waiting units.Time
}

// PathParts divides a stretch of the critical path.
type PathParts struct {
	// Computing and Overhead are processor time, of the program and of its messages.
	Computing, Overhead units.Time
	// Network is the time for which a message was on its way, and Queued that for which a rank had no core.
	Network, Queued units.Time
}

// CriticalPath is the chain of work, each piece waiting for the one before, that ends last.
type CriticalPath struct {
	PathParts
	// Steps has at most 200. On a longer path, short neighbours are joined.
	Steps []PathStep
}

// A PathStep is one operation's stretch of the critical path, or those of several in a row.
type PathStep struct {
	Start, Time units.Time
	PathParts
	// Joined says that the step has several operations. The fields that follow are then those of the longest.
	Joined bool
	// Operation is a name such as "compute", "send" or "allreduce". A message belongs to its send.
	Operation string
	// Rank counts from 1.
	Rank int
	File string
	Line int
	// Own is that operation's part of Time.
	Own units.Time
}

func describeReplay(result *player.Result, trace ops.Trace, format string) *Replayed {
	r := &Replayed{Format: format, Time: result.Time, Messages: result.Messages, Bytes: result.Bytes, Ranks: make([]RankTimes, len(result.Ranks))}
	if recorded, ok := trace.(ops.Recorded); ok {
		r.Measured = new(recorded.Measured())
	}
	for i, t := range result.Ranks {
		times := RankTimes{Computing: t.Computing, Communicating: t.Overhead + t.Transit, Waiting: t.Waiting + t.Queued}
		times.Time = times.Computing + times.Communicating + times.Waiting
		r.Ranks[i] = times
	}
	var sum critical.Parts
	for _, s := range result.Path {
		r.Path.Steps = append(r.Path.Steps, PathStep{
			Start: sum.Total(), Time: s.Total(), PathParts: PathParts(s.Parts), Joined: s.Joined, Operation: ops.Kind(s.Place.Kind).String(),
			Rank: int(s.Place.Rank) + 1, File: trace.File(int(s.Place.Rank)), Line: int(s.Place.Line), Own: s.Longest,
		})
		sum.Add(s.Parts)
	}
	r.Path.PathParts = PathParts(sum)
	return r
}
