package mxn

// fanOut is the number of children of a rank in a lockstep's tree.
const fanOut = 4

// A lockstep is one rank's share in keeping a cohort loosely in step. The lowest
// iteration of each subtree goes up a tree of ranks by messages, and the lowest of all comes down.
type lockstep struct {
	lock
	children []int // the lowest iteration under each child
	reported int   // the lowest at or under this rank, as last sent up
	floor    int   // the lowest in the cohort
}

func (m *member) firstChild() int { return m.rank()*fanOut + 1 }

// followLock joins or leaves a lockstep, as the last order says.
func (m *member) followLock() {
	switch terms := m.site.locks[m.side]; {
	case terms.ID == 0:
		m.steps = nil
	case m.steps == nil || m.steps.ID != terms.ID:
		m.steps = &lockstep{lock: terms, reported: terms.Base, floor: terms.Base}
		for child := m.firstChild(); child < min(m.firstChild()+fanOut, len(m.part.data.parts)); child++ {
			m.steps.children = append(m.steps.children, terms.Base)
		}
	}
}

func (m *member) sendStep(to, iteration int) {
	news := &step{Side: m.side, Lock: m.steps.ID, From: m.rank(), To: to, Iteration: iteration}
	m.site.tell(m.part.data.spec.Nodes[to].ID, message{Orders: m.steps.ID, Step: news})
}

// reportStep passes on a rise in the lowest iteration at or under the rank.
func (m *member) reportStep() {
	l := m.steps
	if l == nil {
		return
	}
	lowest := m.part.iteration
	for _, under := range l.children {
		lowest = min(lowest, under)
	}
	if lowest <= l.reported {
		return
	}
	if l.reported = lowest; m.rank() == 0 {
		m.raiseFloor(lowest)
	} else {
		m.sendStep((m.rank()-1)/fanOut, lowest)
	}
}

func (m *member) raiseFloor(floor int) {
	m.steps.floor = floor
	for i := range m.steps.children {
		m.sendStep(m.firstChild()+i, floor)
	}
	m.proceed()
}

func (m *member) hearStep(news *step) {
	l := m.steps
	if l == nil || l.ID != news.Lock {
		return
	}
	if child := news.From - m.firstChild(); child >= 0 && child < len(l.children) {
		l.children[child] = max(l.children[child], news.Iteration)
		m.reportStep()
	} else if news.From < m.rank() && news.Iteration > l.floor {
		m.raiseFloor(news.Iteration)
	}
	m.part.review()
}

func (m *member) awaitsCohort() bool {
	l := m.steps
	if l == nil || m.left {
		return false
	}
	if m.job != nil {
		return !m.job.opened && m.job.cue.Lock == l.ID && l.floor < m.Iteration
	}
	return m.part.iteration > l.From && l.floor < m.part.iteration-1
}
