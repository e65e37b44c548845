package calls

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"slices"
	"sync/atomic"

	"weft/lib/federate"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// A change of thread costs more than an event. So the reply to an advance or a send may offer the host a tray, where it can
// leave small events that are sure to be accepted. They go before its next call acts, or after trayTime if none has come.
// Any other send is an ordinary call, which reports its own error.
const (
	trayTime = units.Millisecond
	// A host that has left events and then computed gets no tray for so many calls.
	waryFor = 64
)

// tray is struct tray in tray.c. The host adds to it only by changing a state that is not 0.
type tray struct {
	state    atomic.Uint64
	federate uint64
	earliest float64
	topics   [512]byte
	events   [4096]byte
}

// A porter sends what is left in the tray. It is a process of its own, so that an interrupted call loses no event.
type porter struct {
	*tray
	address uint64
	sender  *member
	closeAt units.Time
	wary    int
	// load is the events that have been taken out of the tray, until all have gone.
	load       []byte
	failure    error
	work, done sim.Waiters
}

// useTopic records a topic on which a send has succeeded, if the tray has room for it.
func (f *member) useTopic(topic string) {
	if topic != "" && len(f.topicList)+len(topic)+2 <= len(tray{}.topics) && !slices.Contains(f.topics, topic) {
		f.topics, f.topicList = append(f.topics, topic), f.topicList+topic+"\x00"
	}
}

// offerTray follows a call that has shown the federate to be free to send.
func (c *call) offerTray(f *member) {
	if !f.plain || f.topics == nil || c.depth > 1 || len(f.Evicted()) > 0 {
		return
	}
	if c.porter == nil {
		address := c.host.Alloc(int(reflect.TypeFor[tray]().Size()))
		if address == 0 {
			return
		}
		c.porter = &porter{tray: &view[tray](address, 1)[0], address: address}
		c.self.Spawn(sim.Options{Name: "the library's porter", Daemon: true, High: true}, c.porter.run)
	}
	t := c.porter
	if t.wary > 0 {
		t.wary--
		return
	}
	t.sender, t.closeAt = f, c.world.In(trayTime)
	t.federate, t.earliest = f.handle, max(f.Now()+f.lookahead, math.Nextafter(f.Now(), math.Inf(1)))
	t.topics[copy(t.topics[:], f.topicList)] = 0
	t.state.Store(1)
	t.work.WakeAll()
	c.offered = t.address
}

func (t *porter) closeTray() {
	if state := t.state.Swap(0); state > 1 {
		t.load = t.events[:state-1]
	}
}

// clear returns once the events have gone, with any failure to send them.
func (t *porter) clear(p *sim.Process) error {
	if t == nil {
		return nil
	}
	for t.closeTray(); t.load != nil; {
		t.work.WakeAll()
		t.done.Wait(p, sim.Because("its earlier events to be sent"), sim.Never)
	}
	err := t.failure
	t.failure = nil
	return err
}

func (t *porter) run(p *sim.Process) error {
	for {
		switch {
		case t.load != nil:
			t.sendLoad(p)
		case t.state.Load() == 0:
			t.work.Wait(p, sim.Because("events to send"), sim.Never)
		case p.World().Now() < t.closeAt:
			t.work.Wait(p, sim.Because("events to send"), t.closeAt)
		default:
			if t.closeTray(); t.load != nil {
				t.wary = waryFor
			}
		}
	}
}

func (t *porter) sendLoad(p *sim.Process) {
	for rest, order := t.load, binary.NativeEndian; len(rest) > 0; {
		time, at, end := math.Float64frombits(order.Uint64(rest)), order.Uint32(rest[word:]), 2*word+order.Uint32(rest[word+4:])
		topic, _, _ := bytes.Cut(t.topics[at:], []byte{0})
		_, err := t.sender.Send(p, string(topic), time, fabric.Message{Data: string(rest[2*word : end])})
		if rest = rest[end:]; !errors.Is(err, federate.ErrEvicted) { // the federate's next call says that itself
			t.failure = cmp.Or(t.failure, err)
		}
	}
	t.load = nil
	t.done.WakeAll()
}
