package live

import (
	"fmt"
	"maps"
	"slices"

	"weft/machine/fabric"
	"weft/machine/sim"
)

// A question asks a node for its record in a survey, and a record answers it.
type (
	question struct {
		Call, Machine uint64
		Survey        string
	}
	record struct {
		Call   uint64
		Record fabric.Encoded
	}
)

// A surveyCall is a process in Survey.
type surveyCall struct {
	job     *Job
	name    string
	records []fabric.Encoded
	missing map[int]bool
	waiter  sim.Waiters
}

// AddSurvey serves fabric.AddSurvey.
func (m *Machine) AddSurvey(s fabric.Survey) { m.surveys = append(m.surveys, s) }

func (m *Machine) survey(name string) *fabric.Survey {
	if m != nil {
		if i := slices.IndexFunc(m.surveys, func(s fabric.Survey) bool { return s.Name == name }); i >= 0 {
			return &m.surveys[i]
		}
	}
	return nil
}

// take is this node's record, or "" if there is no such machine, survey or node here.
func (m *Machine) take(name string) fabric.Encoded {
	if s := m.survey(name); s != nil && m.self != nil {
		return s.Take(m.self)
	}
	return ""
}

// Survey serves fabric.Survey.Records. The record is "" for a node that has died, or that has not added the survey.
func (m *Machine) Survey(p *sim.Process, name string) (records []fabric.Encoded, err error) {
	j := m.job
	if m.closed {
		return nil, fmt.Errorf("%s is closed", m.name)
	}
	call := &surveyCall{job: j, name: name, records: make([]fabric.Encoded, len(m.nodes)), missing: map[int]bool{}}
	for rank := range m.nodes {
		if rank != j.rank && !j.peers[rank].dead {
			call.missing[rank] = true
		}
	}
	j.surveysMade++
	j.surveys[j.surveysMade] = call
	defer delete(j.surveys, j.surveysMade)
	j.tell(0, len(m.nodes), notice{Question: &question{j.surveysMade, m.number, name}})
	for len(call.missing) > 0 {
		call.waiter.Wait(p, call, sim.Never)
	}
	if m.self != nil {
		call.records[j.rank] = m.take(name)
	}
	return call.records, nil
}

func (c *surveyCall) WaitingFor() string {
	return "the state of " + c.name + " on " + c.job.places(slices.Sorted(maps.Keys(c.missing)))
}

func (c *surveyCall) settle(rank int, r fabric.Encoded) {
	if !c.missing[rank] {
		return
	}
	c.records[rank] = r
	if delete(c.missing, rank); len(c.missing) == 0 {
		c.waiter.WakeAll()
	}
}

func (j *Job) answerQuestion(from int, q *question) {
	j.tell(from, 1, notice{Record: &record{q.Call, j.machine(q.Machine).take(q.Survey)}})
}

func (j *Job) hearRecord(from int, r *record) {
	if call := j.surveys[r.Call]; call != nil {
		call.settle(from, r.Record)
	}
}
