package livescript

import (
	"fmt"
	"slices"

	"weft/bindings/internal/api"
	"weft/bindings/internal/simulation"
	"weft/machine/fabric"
)

// A word is what one main script tells the others when they meet. It travels as a packed table.
type word struct {
	// Step says where the script is, and Count how often it has met the others.
	Step  string
	Count int
	// Value is the step's own, and Raised an error that all then raise.
	Value  string `omit:"true"`
	Raised string `omit:"true"`
	News   news
	// Failed says that the script has ended with an error.
	Failed bool
	// dead stands in for the word of a process whose death the others have survived.
	dead bool
}

// news is what a node has done, since the last meeting, that the first process reports.
type news struct {
	// Rows has packed tables, which follow so many earlier ones of the node's.
	Rows        []string `omit:"true"`
	EarlierRows int
	Notes       []string `omit:"true"`
	Changed     []string `omit:"true"`
	Uses        []use    `omit:"true"`
}

// followedBy joins two in a row. To hear any of it twice does no harm.
func (n news) followedBy(next news) news {
	return news{
		slices.Concat(n.Rows, next.Rows), n.EarlierRows,
		slices.Concat(n.Notes, next.Notes), slices.Concat(n.Changed, next.Changed), slices.Concat(n.Uses, next.Uses),
	}
}

// encode packs a struct of strings and numbers.
func (j *Job) encode(record any) fabric.Encoded {
	packed, _ := j.runtime.Pack(j.runtime.Encode(record)) // it is plain, and the watcher of memory will see any lack
	return packed
}

func (j *Job) decode(packed fabric.Encoded, into any) error {
	value, err := j.runtime.Unpack(packed)
	if err != nil {
		return err
	}
	return j.runtime.Decode(value, into)
}

// step names a place where the main scripts meet.
func (j *Job) step(what string) string {
	j.steps++
	if where := j.world.Main().Where(); where != "" {
		return what + " at " + where
	}
	return what
}

// meet runs the world until every main script has come to a step, and returns their words in the order of the group.
func (j *Job) meet(step string, mine word) []word {
	if !j.world.holding && j.failure == nil {
		j.world.Main().Sleep(0) // new processes start here, even if the others have all come already
	}
	words := j.exchange(step, mine)
	if mine.Failed {
		return words
	} else if slices.ContainsFunc(words, func(other word) bool { return other.Failed }) {
		j.must(errElsewhere)
	}
	for i, other := range words {
		if first := words[j.first]; !other.dead && (other.Step != first.Step || other.Count != first.Count) {
			if other.Step == first.Step {
				other.Step += ", but not for the same time"
			}
			j.must(fmt.Errorf("the main script went different ways in two processes: %s's came to %s, and %s's to %s\n"+
				"  in a live run, what it does must not depend on the clock, on m.here, or on a variable that a node has changed",
				j.nameOf(j.group[j.first]), first.Step, j.nameOf(j.group[i]), other.Step))
		}
	}
	return words
}

func (j *Job) exchange(step string, mine word) []word {
	j.must(j.failure)
	j.Entering()
	j.output.flush()
	mine.Step, mine.Count, mine.News, j.news = step, j.steps, j.news, news{EarlierRows: j.news.EarlierRows + len(j.news.Rows)}
	all, err := j.peers.Gather(j.world.Main(), "the same place in the script", []byte(j.encode(mine)))
	if err != nil {
		j.news = mine.News.followedBy(j.news)
		j.must(err)
	}
	j.lastTold = mine.News
	words := make([]word, len(j.group))
	j.first = slices.IndexFunc(all, func(packed []byte) bool { return packed != nil })
	for i, id := range j.group {
		if words[i].dead = all[i] == nil; !words[i].dead {
			j.must(j.decode(fabric.Encoded(all[i]), &words[i]))
			j.must(j.hear(id, words[i].News))
		}
	}
	j.noteSharing("")
	return words
}

// meetQuietly is meet for a place at which a simulation starts no process.
func (j *Job) meetQuietly(what string, mine word) []word {
	defer j.world.hold()()
	return j.meet(j.step(what), mine)
}

// hold keeps new processes from starting, until the function that it returns is called.
func (w *world) hold() (release func()) {
	w.holding, w.heldNames = true, w.unstarted()
	return func() {
		w.holding = false
		w.gate.WakeAll()
	}
}

// unstarted says which processes have run none of their code.
func (w *world) unstarted() string {
	if w.held > 0 && w.heldNames != "" {
		return w.heldNames
	}
	return simulation.Unstarted(w.World)
}

// hear takes in the news of the node with an id. Rows go into every copy of the results, which plots read.
func (j *Job) hear(id int, n news) error {
	for _, packed := range n.Rows[min(max(j.rowsHeard[id]-n.EarlierRows, 0), len(n.Rows)):] {
		j.rowsHeard[id]++
		var row api.Table
		if err := j.decode(fabric.Encoded(packed), &row); err != nil {
			return err
		}
		if err := j.runtime.AddResult(row); err != nil {
			return err
		}
	}
	j.takeNotes(id, n)
	return nil
}

func (j *Job) takeNotes(id int, n news) {
	if j.First() {
		for _, note := range n.Notes {
			j.runtime.Host.Note("%s", note)
		}
		j.sharing.heard.add(id, n)
	}
}

func (j *Job) unpack(packed fabric.Encoded) api.Value {
	value, err := j.runtime.Unpack(packed)
	j.must(err)
	return value
}
