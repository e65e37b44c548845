package mxn

import (
	"cmp"
	"maps"
	"slices"

	"weft/lib/internal/wire"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// Totals and reports are functions of one record from each node, in a simulation as on a live machine.

//nolint:gochecknoglobals // they never change
var (
	totalsCodec = wire.NewCodec[[]tally]("MxN's totals", 1)
	statusCodec = wire.NewCodec[[]siteRecord]("MxN's status", 1)
)

// A tally is one node's share of a connection's totals.
type tally struct {
	Conn     id
	Counters Counters
	// The destination as the node knows it: since which order, how many ranks it has, and how many are here.
	Object               id
	Epoch, Cohort, Ranks int

	Posted int // or begun
	Filled int // the transfers that owe the ranks here nothing
	Ended  int

	Released bool
}

func (at *site) tally() tally {
	t := tally{Conn: at.id, Posted: at.posted, Filled: never}
	if c := at.course(); at.final != nil {
		t = *at.final
	} else if c != nil {
		d := c.objects[destination]
		t.Object, t.Epoch, t.Cohort, t.Ranks, t.Filled = d.id, c.epoch, len(d.parts), len(at.members[destination]), at.through(destination).Number
		for _, members := range at.members {
			for _, m := range members {
				t.Posted = max(t.Posted, m.Last.Number)
			}
		}
	}
	t.Counters, t.Ended, t.Released = at.counters, at.ended, at.released
	return t
}

func tallies(sites []*site) []tally {
	list := make([]tally, len(sites))
	for i, at := range sites {
		list[i] = at.tally()
	}
	return list
}

// A total is what the nodes together know of a connection.
type total struct {
	Counters
	posted, ended int
	released      bool
}

func sum(tallies []tally) total {
	all, filled, ranks := total{}, never, 0
	var latest tally
	for _, t := range tallies {
		if t.Cohort > 0 && (latest.Cohort == 0 || t.Epoch > latest.Epoch) {
			latest = t
		}
	}
	for _, t := range tallies {
		all.Messages += t.Counters.Messages
		all.Bytes += t.Counters.Bytes
		all.LocalBytes += t.Counters.LocalBytes
		all.Control += t.Counters.Control
		all.Discarded += t.Counters.Discarded
		all.posted, all.ended, all.released = max(all.posted, t.Posted), max(all.ended, t.Ended), all.released || t.Released
		if t.Object == latest.Object {
			filled, ranks = min(filled, t.Filled), ranks+t.Ranks
		}
	}
	if ranks > 0 && ranks == latest.Cohort { // else some rank has yet to hear of the connection
		all.ended = max(all.ended, filled)
	}
	all.ended = min(all.ended, all.posted)
	all.Transfers = int64(all.ended)
	return all
}

// total spares a simulation the encoding of every other connection's tallies.
func (c *Connection) total(p *sim.Process) (total, error) {
	port := c.port
	if !port.apart {
		return sum(tallies(c.sites())), nil
	}
	records, err := port.totals.Records(p, port.machine)
	return sum(slices.DeleteFunc(decodeAll(totalsCodec, records), func(t tally) bool { return t.Conn != c.id })), err
}

// decodeAll leaves out the nodes that gave no record.
func decodeAll[T any](codec *wire.Codec[[]T], records []fabric.Encoded) (all []T) {
	for _, record := range records {
		if own, err := codec.Decode(record); err == nil {
			all = append(all, *own...)
		}
	}
	return all
}

func surveyOf[T any](port *Port, name string, codec *wire.Codec[[]T], take func(*station, []*site) []T) fabric.Survey {
	return fabric.Survey{
		Name: port.lanes.data.String() + " " + name,
		Take: func(n *fabric.Node) fabric.Encoded {
			s := port.stations[n.ID]
			if s == nil || len(s.sites) == 0 && !port.apart {
				return ""
			}
			return codec.Encode(new(take(s, slices.SortedFunc(maps.Values(s.sites), func(a, b *site) int { return cmp.Compare(a.id, b.id) }))))
		},
		Explain: func([]fabric.Encoded) []string { return nil },
	}
}

func (port *Port) makeSurveys() {
	port.totals = surveyOf(port, "totals", totalsCodec, func(_ *station, sites []*site) []tally { return tallies(sites) })
	port.status = surveyOf(port, "status", statusCodec, siteRecords)
	port.status.Explain = func(records []fabric.Encoded) []string {
		all := decodeAll(statusCodec, records)
		lines := describe(all, true)
		if slices.ContainsFunc(all, func(r siteRecord) bool { return r.AsksForNames }) && records[firstNode-1] == "" {
			lines = append(lines, port.directory.missing())
		}
		return lines
	}
}

// Status describes each connection that has not been released, and where its ranks stand, in the words of the report of a stall.
// On a live machine it blocks p, the current process, until every program has answered.
func (port *Port) Status(p *sim.Process) ([]string, error) {
	records, err := port.status.Records(p, port.machine)
	return describe(decodeAll(statusCodec, records), false), err
}

// A siteRecord is what a report needs of one connection on one node.
type siteRecord struct {
	Tally   tally
	Name    string
	Born    int
	Orders  int
	Every   [2]float64
	Objects [2]string
	Members [2][]memberRecord
	Chair   []string // what its control calls wait for

	AsksForNames bool // in a record of no connection: the node of a live machine waits for the directory
}

type memberRecord struct {
	Rank, Iteration int
	Waits           bool
	State           string
	Peers           []int // that it waits for, which end the state
	Needs           int   // or an iteration that it waits for its cohort to begin
}

func siteRecords(s *station, sites []*site) (records []siteRecord) {
	if s.port.apart && s.firstEnquiry != nil && s.firstEnquiry.answer == nil {
		records = append(records, siteRecord{AsksForNames: true})
	}
	for _, at := range sites {
		r := siteRecord{Tally: at.tally(), Orders: at.orders, Chair: at.describeCalls()}
		terms, c := at.terms, at.course()
		if at.chair != nil {
			terms, c, r.Orders = at.chair.terms, at.chair.course(), never
		} else if at.orders == 0 && at.conn != nil {
			terms = *at.conn.terms.form()
		}
		if at.chair != nil || at.hasRanks() {
			r.Name, r.Born = at.conn.name, at.conn.born
			for s, members := range at.members {
				r.Every[s], r.Objects[s] = terms.Paces[s].Every, c.objects[s].spec.Name
				for _, m := range members {
					r.Members[s] = append(r.Members[s], m.record())
				}
			}
		}
		records = append(records, r)
	}
	return records
}
