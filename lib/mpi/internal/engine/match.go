package engine

// key is what matching looks at. In a receive's, the source and the tag may be Any.
type key struct {
	context uint32
	source  int32
	tag     int
}

// The forms of a key say, in two bits, which of its parts are Any.
const (
	anySource = 1
	anyTag    = 2
	forms     = 4
)

func (k key) form() (form int) {
	if k.source == Any {
		form |= anySource
	}
	if k.tag == Any {
		form |= anyTag
	}
	return form
}

// as is the key of the receive of one form that would take a message with this key.
func (k key) as(form int) key {
	if form&anySource != 0 {
		k.source = Any
	}
	if form&anyTag != 0 {
		k.tag = Any
	}
	return k
}

func (k key) takes(message key) bool {
	return k.context == message.context && (k.source == message.source || k.source == Any) && (k.tag == message.tag || k.tag == Any)
}

// shortSearch is how far a list is searched before it is given an index.
const shortSearch = 8

// matcher pairs a rank's receives with its messages: each takes the oldest of the others that fits.
// Most lists are short, or match at their head, and cost nothing more. The others get an index until they are empty again.
type matcher struct {
	posted     list[Request]
	unexpected list[packet]
	index      *index
}

type index struct {
	// posted has each receive under its own key, so a message looks under the four that could take it.
	posted    map[key]list[Request]
	hasPosted bool
	postedIn  [forms]int32 // counts them by form
	serial    uint64
	// unexpected has each message under its key in each of the forms that receives have asked for.
	unexpected map[key]list[packet]
	hasForm    [forms]bool
}

func (m *matcher) indexed() *index {
	if m.index == nil {
		m.index = &index{posted: map[key]list[Request]{}, unexpected: map[key]list[packet]{}}
	}
	return m.index
}

func file[T any](lists map[key]list[T], k key, item *T, at *links[T]) {
	l := lists[k]
	l.push(item, at)
	lists[k] = l
}

func unfile[T any](lists map[key]list[T], k key, at *links[T]) {
	l := lists[k]
	if l.remove(at); l.head == nil {
		delete(lists, k)
	} else {
		lists[k] = l
	}
}

func (m *matcher) post(q *Request) {
	m.posted.push(q, &q.link)
	if m.index != nil && m.index.hasPosted {
		m.index.fileReceive(q)
	}
}

func (x *index) fileReceive(q *Request) {
	x.serial++
	x.postedIn[q.key(q.Peer).form()]++
	q.serial = x.serial
	file(x.posted, q.key(q.Peer), q, &q.same)
}

func (m *matcher) unpost(q *Request) {
	m.posted.remove(&q.link)
	if x := m.index; x != nil && x.hasPosted {
		unfile(x.posted, q.key(q.Peer), &q.same)
		x.postedIn[q.key(q.Peer).form()]--
		x.hasPosted = m.posted.head != nil
	}
}

// receiveFor finds the oldest posted receive that takes a message, or nil.
func (m *matcher) receiveFor(message key) *Request {
	if m.index == nil || !m.index.hasPosted {
		tried := 0
		for q := range m.posted.all {
			if q.key(q.Peer).takes(message) {
				return q
			}
			if tried++; tried > shortSearch {
				break
			}
		}
		if tried <= shortSearch {
			return nil
		}
		m.indexed().hasPosted = true
		for q := range m.posted.all {
			m.index.fileReceive(q)
		}
	}
	var oldest *Request
	for form, count := range m.index.postedIn {
		if count == 0 {
			continue
		}
		if l := m.index.posted[message.as(form)]; l.head != nil && (oldest == nil || l.first().serial < oldest.serial) {
			oldest = l.first()
		}
	}
	return oldest
}

func (m *matcher) keep(p *packet) {
	m.unexpected.push(p, &p.link)
	for form := 0; m.index != nil && form < forms; form++ {
		if m.index.hasForm[form] {
			m.index.fileMessage(p, form)
		}
	}
}

func (x *index) fileMessage(p *packet, form int) {
	if p.same == nil {
		p.same = new([forms]links[packet])
	}
	file(x.unexpected, p.key.as(form), p, &p.same[form])
}

func (m *matcher) take(p *packet) {
	m.unexpected.remove(&p.link)
	for form := 0; m.index != nil && form < forms; form++ {
		if x := m.index; x.hasForm[form] {
			unfile(x.unexpected, p.key.as(form), &p.same[form])
			x.hasForm[form] = m.unexpected.head != nil
		}
	}
}

// messageFor finds the oldest unexpected message that a receive takes, or nil.
func (m *matcher) messageFor(receive key) *packet {
	if form := receive.form(); m.index == nil || !m.index.hasForm[form] {
		tried := 0
		for p := range m.unexpected.all {
			if receive.takes(p.key) {
				return p
			}
			if tried++; tried > shortSearch {
				break
			}
		}
		if tried <= shortSearch {
			return nil
		}
		m.indexed().hasForm[form] = true
		for p := range m.unexpected.all {
			m.index.fileMessage(p, form)
		}
	}
	l := m.index.unexpected[receive]
	return l.first()
}
