package sim

// Host is a processor that processes share. A hosted process runs only when its host dispatches it.
type Host interface {
	// Name is the node's name.
	Name() string
	// Ready says that p can run. The host answers, sooner or later, with p.Dispatch.
	Ready(p *Process)
	// Release says that p no longer wants the processor: it has blocked, ended or left.
	Release(p *Process)
	// Charge makes p, the current process, pay for a kernel operation.
	Charge(p *Process, operation Operation)
}

// Operation is something that costs a hosted process processor time.
type Operation int

// The operations.
const (
	// LocalSend is passing a value over a Chan.
	LocalSend Operation = iota
	// StartProcess is starting one child.
	StartProcess
	// AltGuard is enabling and disabling one input of an Alt.
	AltGuard
	// Rendezvous is waking a partner on the same host by completing a communication over a Chan.
	Rendezvous
)

// Host is the processor that p runs on, or nil.
func (p *Process) Host() Host { return p.host }

// High reports whether p has high priority.
func (p *Process) High() bool { return p.high }

// Charge makes p pay its host, if it has one, for an operation.
func (p *Process) Charge(operation Operation) {
	if p.host != nil {
		p.host.Charge(p, operation)
	}
}

// Dispatch is for hosts: it lets p, which is ready or held, go on at the given instant.
func (p *Process) Dispatch(at Time) {
	p.resume.rank = processRank
	p.world.Schedule(&p.resume, at)
}

// Recall is for hosts: it takes back a Dispatch.
func (p *Process) Recall() { p.world.Cancel(&p.resume) }

// Hold is for hosts: it suspends p, the current process, until it is dispatched, without releasing the host.
func (p *Process) Hold(reason Reason) {
	p.checkMayBlock()
	p.state = Waiting
	p.suspend(reason)
}

// Visit puts p, the current process, which has no host, on host until it calls Leave. This is
// how the main script can act as a node. Defer the Leave before calling.
func (p *Process) Visit(host Host) {
	p.checkMayBlock()
	p.host, p.state = host, Ready
	host.Ready(p)
	p.suspend(Because("its turn on the processor"))
}

// Leave ends a Visit.
func (p *Process) Leave() {
	if p.host != nil {
		p.host.Release(p)
		p.host, p.HostState = nil, nil
	}
}

// Computing is the Reason to Hold a process that is using the processor. Traces show it as work, not as a wait.
const Computing = Because("its computation")
