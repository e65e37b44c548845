package livescript

import (
	"maps"
	"slices"
	"strings"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// firstLook is how long a world runs before the first process asks the others for their notes. The wait then doubles, up to a minute.
const firstLook = 2 * units.Second

// watchSharing tells what a machine's nodes take for shared even if the main scripts never meet again,
// as when one node waits for another to set a variable. That is often the cause of a stall, too.
func (j *Job) watchSharing(m fabric.Machine) {
	survey := fabric.Survey{Name: "script", Take: j.record, Explain: func(records []fabric.Encoded) []string {
		var all accounts
		j.eachRecord(records, all.add)
		return all.fresh(j.nameOf)
	}}
	if fabric.AddSurvey(m, survey); !j.First() {
		return
	}
	w, wait, look := m.World(), firstLook, new(sim.Event)
	look.Init(0, sim.HandlerFunc(func() {
		w.Spawn(sim.Options{Name: "notes", Daemon: true}, func(p *sim.Process) error {
			records, err := survey.Records(p, m)
			j.eachRecord(records, j.takeNotes)
			j.noteSharing("")
			wait = min(2*wait, 60*units.Second)
			w.Schedule(look, w.In(wait))
			return err
		})
	}))
	w.Background(look)
	w.Schedule(look, w.In(wait))
}

// record is all that this node has to say of shared memory, and its notes.
func (j *Job) record(*fabric.Node) fabric.Encoded {
	all := news{Notes: j.news.Notes, Changed: slices.Concat(slices.Sorted(maps.Keys(j.variables.told)), j.changedVariables())}
	for _, o := range j.sharing.objects {
		if o.used {
			all.Uses = append(all.Uses, o.use)
		}
	}
	slices.SortFunc(all.Uses, func(a, b use) int { return strings.Compare(a.Key, b.Key) })
	return j.encode(all)
}

// eachRecord passes over the job's other programs, whose variables and names are their own.
func (j *Job) eachRecord(records []fabric.Encoded, take func(id int, n news)) {
	for _, id := range j.group {
		if n := (news{}); id <= len(records) && j.decode(records[id-1], &n) == nil {
			take(id, n)
		}
	}
}
