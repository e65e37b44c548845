package fm

import (
	"fmt"
	"hash/crc32"
	"slices"
)

const (
	// The header is the handler's number, then three bytes of a checksum of its name.
	headerSize  = 4
	maxHandlers = 256
	// version starts the checksum. It covers the headers that have no room for their own: FM's, MCAST's and an event's.
	version = 1
)

// Handler is one entry of the handler table.
type Handler struct {
	// Name must be the same on every node for the same number.
	Name string
	// Extract takes a message, in the process that extracts. It may block, but not extract.
	Extract func(*Message) error
	// Arrive, if set, sees each message as it arrives, like an interrupt, and
	// says whether to keep it for Extract. It must not block.
	Arrive func(*Message) (keep bool)
}

type entry struct {
	Handler
	header string
}

// Register gives a handler the next number, from 0. Every node must register
// the same handlers in the same order.
func (e *Endpoint) Register(h Handler) (int, error) {
	if e.node.Remote && e.world.Current() != e.world.Main() {
		return 0, e.remote()
	}
	number := len(e.handlers)
	if number == maxHandlers {
		return 0, fmt.Errorf("the handler table is full: it holds %d", maxHandlers)
	}
	if slices.ContainsFunc(e.handlers, func(other entry) bool { return other.Name == h.Name }) {
		return 0, fmt.Errorf("%s already has a handler named %q", e.node.Name, h.Name)
	}
	sum := crc32.Update(version, crc32.IEEETable, []byte(h.Name))
	e.handlers = append(e.handlers, entry{h, string([]byte{byte(number), byte(sum), byte(sum >> 8), byte(sum >> 16)})})
	return number, nil
}

// admit checks a message against the table and shows it to Arrive, once.
func (e *Endpoint) admit(m *Message) (keep bool, err error) {
	if m.admitted {
		return true, nil
	}
	if m.handler() >= len(e.handlers) || e.handlers[m.handler()].header != m.header {
		return false, e.disagreement(m)
	}
	m.admitted = true
	arrive := e.handlers[m.handler()].Arrive
	return arrive == nil || arrive(m), nil
}

func (e *Endpoint) disagreement(m *Message) error {
	sent := fmt.Sprintf("%s sent to its handler %d", m.From.Name, m.handler())
	if i := slices.IndexFunc(e.handlers, func(h entry) bool { return h.header[1:] == m.header[1:] }); i >= 0 {
		sent += fmt.Sprintf(", %q, which is number %d on %s", e.handlers[i].Name, i, e.node.Name)
	}
	here := fmt.Sprintf("%s has registered no handler %d", e.node.Name, m.handler())
	if m.handler() < len(e.handlers) {
		here = fmt.Sprintf("handler %d on %s is another, %q", m.handler(), e.node.Name, e.handlers[m.handler()].Name)
	}
	return fmt.Errorf("the handler tables disagree: %s, but %s; every node must use the same options "+
		"and register the same handlers in the same order, before it ticks", sent, here)
}
