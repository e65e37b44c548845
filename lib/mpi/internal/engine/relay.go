package engine

import (
	"slices"
	"strconv"

	"weft/machine/fabric"
	"weft/machine/sim"
)

// relay carries a job's packets on a machine whose nodes cannot post, by daemons of high priority that call Send and
// Recv. They stand for the node's own handlers, so they pay the processor's costs of a message as it goes and comes.
type relay struct {
	job     *Job
	port    fabric.Port
	lanes   map[[2]*fabric.Node]*lane
	readers []*sim.Process
	border  *border // nil in a simulation
}

// A lane holds the packets from one node to another. It has a daemon only while it has packets.
type lane struct{ packets list[packet] }

func newRelay(j *Job) *relay {
	y := &relay{job: j, lanes: map[[2]*fabric.Node]*lane{}}
	if j.Far != nil {
		y.port, y.border = portOf(j.serial), newBorder(j)
	} else {
		y.port = j.ledger.freePort()
	}
	reading := map[*fabric.Node]bool{}
	for _, node := range j.Nodes {
		if !reading[node] && !node.Remote {
			reading[node] = true
			y.readers = append(y.readers, y.spawn(node, "mpi receiver", func(p *sim.Process) error { return y.read(p, node) }))
		}
	}
	return y
}

func portOf(number int) fabric.Port {
	if number == 1 {
		return fabric.PortNamed("mpi")
	}
	return fabric.PortNamed("mpi " + strconv.Itoa(number))
}

// freePort is the first that no open job has. What an earlier job left there goes to that job, which throws it away.
// Between programs there is no such way to tell them apart, so there each job has a new port.
func (l *ledger) freePort() fabric.Port {
	for number := 1; ; number++ {
		port := portOf(number)
		if !slices.ContainsFunc(l.open, func(j *Job) bool { return j.relay != nil && j.relay.port == port }) {
			return port
		}
	}
}

func (y *relay) spawn(node *fabric.Node, name string, body func(*sim.Process) error) *sim.Process {
	return node.Spawn(sim.Options{Name: name, Daemon: true, High: true}, body)
}

func (y *relay) read(p *sim.Process, node *fabric.Node) error {
	for {
		message, from, err := node.Recv(p, y.port, sim.Never)
		if err != nil {
			return err
		}
		if !from.Remote {
			message.Value.(*packet).Arrived(message)
		} else if err := y.border.admit(message, from, node); err != nil {
			y.job.world.Fail(err)
		}
	}
}

func (y *relay) send(p *packet) {
	pair := [2]*fabric.Node{p.from.node, p.to.node}
	l := y.lanes[pair]
	if l == nil {
		l = new(lane)
		y.lanes[pair] = l
		y.spawn(pair[0], "mpi sender", func(daemon *sim.Process) error { return y.write(daemon, pair, l) })
	}
	l.packets.push(p, &p.link)
}

func (y *relay) write(daemon *sim.Process, pair [2]*fabric.Node, l *lane) error {
	defer y.job.NoticeRest()
	defer delete(y.lanes, pair)
	for l.packets.head != nil && !y.job.closed {
		p := l.packets.pop()
		var notice *packet
		if p.step == eager || p.step == bulk {
			notice = p.notice()
		}
		if err := y.transmit(daemon, p); err != nil {
			return err
		}
		if notice != nil {
			notice.deliver()
		}
	}
	return nil
}

func (y *relay) transmit(daemon *sim.Process, p *packet) (err error) {
	from, to, message := p.from.node, p.to.node, fabric.Message{Pad: p.size(), Value: p}
	if to.Remote {
		if p.step == tidings {
			defer y.border.told()
		}
		if message, err = y.border.export(p); err != nil {
			return err
		}
	}
	return from.Send(daemon, to, y.port, message, sim.Never)
}

func (y *relay) close() {
	for _, reader := range y.readers {
		reader.Kill()
	}
}
