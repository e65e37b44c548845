package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"

	"weft/machine/probe"
	"weft/machine/units"
)

// maxLanes bounds the rows of one track, which grow when its spans overlap.
const maxLanes = 256

// perfetto writes the Trace Event format: a process for each owner and a thread for each track.
type perfetto struct {
	out       *bufio.Writer
	separator string
	owners    map[string]int
	tracks    map[probe.Track][]lane
	// rows are those of processes, in order of first use. They are named last, when it is known who has used them.
	rows     []*row
	threadOf map[*row]int
	threads  int
	arrows   int
}

// lane is one row of a track. Viewers drop spans that overlap on a row.
type lane struct {
	thread int
	freeAt units.Time
}

func newPerfetto(out *bufio.Writer) *perfetto {
	p := &perfetto{out: out, owners: map[string]int{}, tracks: map[probe.Track][]lane{}, threadOf: map[*row]int{}}
	_, _ = out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[`) // a bufio.Writer keeps its error for Flush
	return p
}

func (p *perfetto) emit(format string, args ...any) {
	_, _ = fmt.Fprintf(p.out, p.separator+"\n{"+format+"}", args...) // as above
	p.separator = ","
}

func (p *perfetto) finish() error {
	for _, r := range p.rows {
		p.nameThread(p.owner(r.track.Owner), p.threadOf[r], r.title())
	}
	_, _ = p.out.WriteString("\n]}\n") // as above
	return nil
}

func quoted(text string) []byte {
	encoded, _ := json.Marshal(text) // any string can be encoded
	return encoded
}

// microseconds prints a time to the nanosecond, which is what viewers keep.
type microseconds units.Time

func (m microseconds) String() string { return fmt.Sprintf("%d.%03d", m/1e6, m/1e3%1e3) }

func (p *perfetto) owner(name string) int {
	id := p.owners[name]
	if id == 0 {
		id = len(p.owners) + 1
		p.owners[name] = id
		p.emit(`"ph":"M","name":"process_name","pid":%d,"args":{"name":%s}`, id, quoted(cmp.Or(name, "script")))
	}
	return id
}

// lane finds a row of the track that is free from the given time, and books it until the other.
func (p *perfetto) lane(track probe.Track, from, to units.Time) (owner, thread int) {
	owner, lanes := p.owner(track.Owner), p.tracks[track]
	for i := range lanes {
		if lanes[i].freeAt <= from || i == maxLanes-1 {
			lanes[i].freeAt = max(lanes[i].freeAt, to)
			return owner, lanes[i].thread
		}
	}
	thread = p.newThread()
	p.tracks[track] = append(lanes, lane{thread, to})
	p.nameThread(owner, thread, track.Name)
	return owner, thread
}

// newThread numbers threads above every owner, since a viewer takes a thread with its owner's number for the main one.
func (p *perfetto) newThread() int {
	p.threads++
	return 1<<20 + p.threads
}

func (p *perfetto) nameThread(owner, thread int, name string) {
	p.emit(`"ph":"M","name":"thread_name","pid":%d,"tid":%d,"args":{"name":%s}`, owner, thread, quoted(name))
}

func (p *perfetto) Span(track probe.Track, activity string, from, to units.Time) {
	owner, thread := p.lane(track, from, to)
	p.slice(owner, thread, activity, from, to, "")
}

func (p *perfetto) processSpan(r *row, _ int, activity string, from, to units.Time) {
	if p.threadOf[r] == 0 {
		p.threadOf[r], p.rows = p.newThread(), append(p.rows, r)
	}
	p.slice(p.owner(r.track.Owner), p.threadOf[r], activity, from, to, fmt.Sprintf(`,"args":{"process":%s}`, quoted(r.name)))
}

func (p *perfetto) slice(owner, thread int, activity string, from, to units.Time, more string) {
	length := (to/units.Nanosecond - from/units.Nanosecond) * units.Nanosecond
	p.emit(`"ph":"X","name":%s,"pid":%d,"tid":%d,"ts":%v,"dur":%v%s`, quoted(activity), owner, thread, microseconds(from), microseconds(length), more)
}

func (p *perfetto) Level(track probe.Track, at units.Time, level int64) {
	p.emit(`"ph":"C","name":%s,"pid":%d,"ts":%v,"args":{"level":%d}`, quoted(track.Name), p.owner(track.Owner), microseconds(at), level)
}

// count does nothing, since messages are arrows here.
func (*perfetto) count(signal, units.Time, int64) {}

func (p *perfetto) Message(from, to probe.Track, sent, arrived units.Time, size units.Size) {
	p.arrows++
	p.arrowEnd(from, "send", `"ph":"s"`, sent, size)
	p.arrowEnd(to, "arrive", `"ph":"f","bp":"e"`, arrived, size)
}

// arrowEnd writes a span of no length too, since an arrow must start and end on one.
func (p *perfetto) arrowEnd(track probe.Track, name, phase string, at units.Time, size units.Size) {
	owner, thread := p.lane(track, units.Never, 0)
	p.emit(`"ph":"X","name":%q,"pid":%d,"tid":%d,"ts":%v,"dur":0,"args":{"bytes":%d}`, name, owner, thread, microseconds(at), int64(size))
	p.emit(`%s,"name":"message","cat":"message","id":%d,"pid":%d,"tid":%d,"ts":%v`, phase, p.arrows, owner, thread, microseconds(at))
}
