package engine

import (
	"errors"
	"fmt"

	"weft/lib/internal/wire"
	"weft/machine/fabric"
	"weft/machine/units"
)

// Far is what a job on a live machine needs of its caller. There each program has a Job, in which only its own node's ranks work.
type Far interface {
	// Pack and Unpack turn the Value of a collective's message into bytes and back.
	Pack(value any) (fabric.Encoded, error)
	Unpack(packed fabric.Encoded) (any, error)
	// Hear takes what a rank of another program has passed to Tell.
	Hear(comm *Comm, from int, news fabric.Encoded) error
	// Told says that all that was passed to Tell has left.
	Told()
}

// A frame is a packet between programs. The message's own bytes and padding travel beside it.
type frame struct {
	_    struct{} `cbor:",toarray"`
	Step step
	// Serial is the sending side's number for an exchange that needs an answer.
	Serial uint64
	Comm   string
	// Members is sent the first time that a node hears of a communicator, which it may not have made yet.
	Members         []int
	Source, To, Tag int
	Collective      bool
	Size            units.Size
	Place           string
	HasValue        bool
	Value           fabric.Encoded
}

// border is a relay's state for the packets that leave its program.
type border struct {
	job   *Job
	codec *wire.Codec[frame]
	// parked has the packets that wait for an answer from another program.
	parked     map[exchange]*packet
	serial     uint64
	introduced map[introduction]bool
	untold     int
}

// An exchange is known by the node that began it, and that node's number for it.
type exchange struct {
	sender *fabric.Node
	serial uint64
}

type introduction struct {
	to   *fabric.Node
	comm *Comm
}

func newBorder(j *Job) *border {
	return &border{job: j, codec: wire.NewCodec[frame]("MPI", 1), parked: map[exchange]*packet{}, introduced: map[introduction]bool{}}
}

// Tell passes news from a member to each other program that has one. It costs the rank nothing, and keeps its order with the rank's messages.
func (c *Comm) Tell(from int, news fabric.Encoded) {
	j, told := c.job, map[*fabric.Node]bool{}
	for i := range c.size {
		if to := c.Rank(i); to.node.Remote && !told[to.node] {
			told[to.node] = true
			p := j.newPacket()
			p.step, p.comm, p.key.source, p.from, p.to, p.message.Value = tidings, c, int32(from), c.Rank(from), to, news
			j.relay.border.untold++
			j.relay.send(p)
		}
	}
}

// Untold reports whether some of what was passed to Tell has yet to leave.
func (j *Job) Untold() bool { return j.relay.border.untold > 0 }

// export turns a packet into a message for another program, and parks or frees it.
func (b *border) export(p *packet) (message fabric.Message, err error) {
	f := frame{
		Step: p.step, Comm: p.comm.name, Source: int(p.key.source), To: p.to.Index(), Tag: p.key.tag,
		Collective: p.key.context == p.comm.context+1, Size: p.message.Size(),
	}
	if first := (introduction{p.to.node, p.comm}); !b.introduced[first] {
		b.introduced[first], f.Members = true, p.comm.members
	}
	if p.unmatched() {
		b.serial++
		p.serial, f.Place = b.serial, place("", p.cookie)
	}
	if p.carriesData() || p.step == tidings {
		message = fabric.Message{Data: p.message.Data, Pad: p.message.Pad}
		f.HasValue = p.message.Value != nil
		f.Value, err = b.pack(p.message.Value, f.Collective)
	}
	if p.step != tidings {
		b.job.inFlight--
	}
	switch f.Serial = p.serial; p.step {
	case synchronous, offer:
		p.parked, b.parked[exchange{p.from.node, p.serial}] = true, p
	case accept:
		p.parked, b.parked[exchange{p.to.node, p.serial}] = true, p
	default:
		b.job.free(p)
	}
	message.Value = b.codec.Encode(&f)
	return message, err
}

func (b *border) pack(value any, collective bool) (fabric.Encoded, error) {
	encoded, isEncoded := value.(fabric.Encoded)
	switch {
	case value == nil:
	case collective:
		return b.job.Far.Pack(value)
	case !isEncoded:
		return "", fmt.Errorf("a message to another program cannot carry a %T as its value; send the bytes, as a fabric.Encoded", value)
	}
	return encoded, nil
}

func (b *border) told() {
	if b.untold--; b.untold == 0 {
		b.job.Far.Told()
	}
}

var errStrangeFrame = errors.New("an MPI message from another program does not fit this job; all must start the same jobs in the same order")

// admit acts on a message from another program.
func (b *border) admit(message fabric.Message, from, here *fabric.Node) error {
	f, err := b.codec.Decode(message.Value)
	if err != nil {
		return err
	}
	j, comm := b.job, b.commOf(f)
	if comm == nil || f.Source < 0 || f.Source >= comm.size || f.To < 0 || f.To >= len(j.ranks) || j.ranks[f.To].node != here {
		return errStrangeFrame
	}
	if f.Step == tidings {
		return j.Far.Hear(comm, f.Source, f.Value)
	}
	p := b.packetOf(f, comm, from, here)
	if p == nil {
		return errStrangeFrame
	}
	if p.carriesData() {
		if p.message = (fabric.Message{Data: message.Data, Pad: message.Pad}); f.HasValue && f.Collective {
			p.message.Value, err = j.Far.Unpack(f.Value)
		} else if f.HasValue {
			p.message.Value = f.Value
		}
	}
	p.setOff = j.world.Now() // the other program's clock is not ours
	p.to.hear(p)
	return err
}

func (b *border) commOf(f *frame) *Comm {
	j := b.job
	if f.Comm == j.all.name {
		return j.all
	}
	for _, member := range f.Members {
		if member < 0 || member >= len(j.ranks) {
			return nil
		}
	}
	if f.Members == nil {
		return j.comms[f.Comm]
	}
	return j.Comm(f.Comm, func() []int { return f.Members })
}

// packetOf makes the packet of a new message, or finds the one that waits for this answer.
func (b *border) packetOf(f *frame, comm *Comm, from, here *fabric.Node) *packet {
	if f.Step == eager || f.Step == synchronous || f.Step == offer {
		p, e := b.job.newPacket(), Envelope{Comm: comm, Tag: f.Tag, Collective: f.Collective}
		p.step, p.serial, p.key, p.comm, p.from, p.to = f.Step, f.Serial, e.key(f.Source), comm, comm.Rank(f.Source), b.job.Rank(f.To)
		p.message.Pad, p.cookie = f.Size, f.Place
		return p
	}
	id := exchange{here, f.Serial}
	if f.Step == bulk {
		id.sender = from
	}
	p := b.parked[id]
	if p == nil || p.step+1 != f.Step {
		return nil
	}
	delete(b.parked, id)
	p.step, p.from, p.to, p.parked = f.Step, p.to, p.from, false
	return p
}
