package probe

import "weft/machine/units"

// Phases is what the sharing of links has cost traffic that goes in phases.
// A Source that knows has a method Phases() Phases.
type Phases struct {
	// Count and Length are of all the phases. Late counts those that would have ended sooner, by Lost in all.
	Count, Late  int
	Length, Lost units.Time
	// InTurn says that each phase seems to wait for the one before, so that the whole run has lost as much.
	InTurn bool
	// Origin is set if some phase was of many steps with no barrier between them, and Lost is then a lower bound.
	// It is the first link that slowed them.
	Origin *SharedLink
	// Slowed is the share of their time in the network that messages lost to sharing, in phases or not. They lost most at Slowest.
	Slowed  float64
	Slowest SharedLink
	// Links has each link that set the pace of a phase, the costliest first, with the flows of its costliest phase.
	Links []SharedLink
	// First has the late phases, as far as a bounded number.
	First []Phase
}

// Phase is one that was late.
type Phase struct {
	// Number is its place among all the phases, from 1.
	Number              int
	Start, Length, Lost units.Time
	// LinkCount counts the links that set its pace, and Links has the first few.
	LinkCount int
	Links     []SharedLink
}

// SharedLink is a direction of a link, as Usage names it, at which the last messages of some phases lost their time.
type SharedLink struct {
	Name   string
	Phases int
	// Lost is its part of what they lost. The links that set one phase's pace have equal parts;
	// where steps overlap, the parts follow what messages lost at each link.
	Lost units.Time
	// Flows has some of the pairs of nodes that shared it, the late one first. Others says that there were more.
	Flows  []string
	Others bool
	// OneReceiver says that those flows all go to one node.
	OneReceiver bool
}
