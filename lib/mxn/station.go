package mxn

import (
	"fmt"

	"weft/machine/sim"
)

// Stations have the IDs of their nodes. scriptID is for calls from outside every node.
const scriptID = 0

// A station is the state machine of one node. It changes only by its own processes' calls and by messages, and reads no clock.
type station struct {
	port    *Port
	id      int
	courier courier

	sites    map[id]*site
	tickets  int
	queries  map[int]*query
	made     int                     // ids
	objects  map[string]*Data        // those that it registered and has ranks of, by name
	retired  map[id]string           // what has become of objects that are gone
	seeking  map[lookup]*query       // a wait that timed out is taken up again
	meetings map[meetingKey]*meeting // as a keeper
	chaired  map[string]*chair       // by name
	arrivals map[id]*arrival         // of rebalanced objects

	firstEnquiry *query // to the directory, which shows whether there is one
}

// A courier takes messages to other stations, in order for each. Neither method blocks.
type courier interface {
	post(to int, e envelope)
	// ship sends the parcels of a job for as long as it has any.
	ship(j *job)
}

// An envelope is a message with its sender and its elements.
type envelope struct {
	*message
	from int
	data string
	size int // of the elements, which an object with sizes only leaves out
	// In place of data, a sender may have bulk, and a receiver may have written the elements for a job already.
	bulk    store
	written *job
}

func newStation(port *Port, node int) *station {
	return &station{
		port: port, id: node, sites: map[id]*site{}, queries: map[int]*query{}, objects: map[string]*Data{}, retired: map[id]string{},
		seeking: map[lookup]*query{}, meetings: map[meetingKey]*meeting{}, chaired: map[string]*chair{}, arrivals: map[id]*arrival{},
	}
}

func (s *station) newID() id {
	s.made++
	return idOf("made", s.id, s.made)
}

// site returns the station's state of a connection, which is blank until it has heard of it.
func (s *station) site(conn id) *site {
	at := s.sites[conn]
	if at == nil {
		at = &site{station: s, id: conn}
		s.sites[conn] = at
	}
	return at
}

func (s *station) tell(to int, m message) { s.send(to, envelope{message: &m}) }

func (s *station) send(to int, e envelope) {
	e.from = s.id
	if s.port.shortCut(to, e) {
		return
	}
	if to != s.id && e.Conn != 0 && !e.Free {
		s.site(e.Conn).counters.Control++
	}
	s.courier.post(to, e)
}

// A query is a question that has been sent.
type query struct {
	to      int
	then    func(*answer)
	void    *site // a release of this answers it
	answer  *answer
	waiters sim.Waiters
}

// ask sends a question. then, which may be nil, takes the answer.
func (s *station) ask(to int, m message, then func(*answer)) *query {
	s.tickets++
	q := &query{to: to, then: then}
	m.Ticket, s.queries[s.tickets] = s.tickets, q
	s.tell(to, m)
	return q
}

// askEach sends one question to several nodes, and gives then the answers once it has them all.
func (s *station) askEach(nodes []int, m message, void *site, then func([]*answer)) []*query {
	answers, queries := make([]*answer, 0, len(nodes)), make([]*query, len(nodes))
	collect := func(a *answer) {
		if answers = append(answers, a); len(answers) == len(nodes) {
			then(answers)
		}
	}
	for i, node := range nodes {
		queries[i] = s.ask(node, m, collect)
		queries[i].void = void
	}
	return queries
}

func (s *station) resolve(ticket int, a *answer) {
	q := s.queries[ticket]
	if q == nil {
		return
	}
	delete(s.queries, ticket)
	if q.answer = a; q.then != nil {
		q.then(a)
	}
	q.waiters.WakeAll()
}

// replyTo returns the function that answers a question.
func (s *station) replyTo(e envelope) func(*answer) {
	from, reply := e.from, message{Conn: e.Conn, Ticket: e.Ticket, Free: e.Free}
	return func(a *answer) {
		if reply.Ticket != 0 {
			m := reply
			m.Answer = a
			s.tell(from, m)
		}
	}
}

// receive acts on a sound message. An error means that the sender does not keep to the protocol.
func (s *station) receive(e envelope) error {
	if err := s.dispatch(e); err != nil {
		return fmt.Errorf("%s cannot use what %s sent: %w", s.port.nodeName(s.id), s.port.nodeName(e.from), err)
	}
	return nil
}

func (s *station) dispatch(e envelope) error {
	switch {
	case e.Answer != nil:
		// Whoever made a call finds it in force once it has been answered.
		if at := s.sites[e.Conn]; at == nil || !at.defers(e, e.Answer.Orders) {
			s.resolve(e.Ticket, e.Answer)
		}
		return nil
	case e.Join != nil:
		return s.meet(e)
	case e.Retire != nil:
		s.hearRetirement(e)
		return nil
	case e.Adopt != nil:
		return s.adopt(e)
	case e.Load != nil:
		return s.unload(e)
	case e.Enrol != nil || e.Lookup != nil || e.Strike != nil:
		if s.id != s.port.directory.node {
			return errMalformed
		}
		return s.port.directory.receive(e)
	}
	return s.site(e.Conn).receive(e)
}

// defers puts a message aside if a connection that has ranks here lacks orders that came before it.
func (s *station) defers(e envelope, marks []mark) bool {
	for _, m := range marks {
		if at := s.sites[m.Conn]; at != nil && at.defers(e, m.Orders) {
			return true
		}
	}
	return false
}
