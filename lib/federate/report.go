package federate

import (
	"fmt"
	"slices"
	"strings"
)

// mostNamed bounds each list in a diagnosis.
const mostNamed = 8

const unheard = "does not answer: its program is computing, or has died"

// lowest lists the federates with the least promise, first those that have made no request.
func (s *scene) lowest() []*record {
	least := forever()
	var running, asking []*record
	for _, r := range s.living {
		promise := r.Promise.instant()
		if !r.Leads || least.less(promise) || promise == forever() {
			continue
		}
		if promise.less(least) {
			least, running, asking = promise, nil, nil
		}
		if r.Asking {
			asking = append(asking, r)
		} else {
			running = append(running, r)
		}
	}
	return append(running, asking...)
}

func (r *record) hold(at instant) Hold {
	return Hold{r.node, at.time, fmt.Sprintf("%s holds the bound at %v: it %s", r.label(), at, r.State), r.Name}
}

func (r *record) mayHold(at instant) Hold {
	return Hold{r.node, at.time, fmt.Sprintf("%s may hold the bound at %v: it %s", r.label(), at, unheard), r.Name}
}

func (s *scene) leaderOf(name string) *record {
	if i := slices.IndexFunc(s.living, func(r *record) bool { return r.Leads && r.Name == name }); i >= 0 {
		return s.living[i]
	}
	return nil
}

func (s *scene) silence(name string) *record {
	if i := slices.IndexFunc(s.silent, func(r *record) bool { return r.Name == name }); i >= 0 {
		return s.silent[i]
	}
	return nil
}

// holder says who bounds the federate with a name.
func (s *scene) holder(name string) (Hold, bool) {
	self := s.leaderOf(name)
	if self == nil {
		if silent := s.silence(name); silent != nil {
			return silent.mayHold(instant{}), true
		}
		return Hold{}, false
	}
	hold, held := s.boundOf(self)
	if holder := s.leaderOf(hold.Federate); self.Asking && (holder == nil || holder.Asking) {
		if dead, found := s.obstacle(self); found {
			return dead, true
		}
	}
	return hold, held
}

// obstacle names the dead federate that stops the rounds of one that waits. It takes the place of a holder
// that only waits too, so that a script which evicts the holder does not evict the living.
func (s *scene) obstacle(r *record) (Hold, bool) {
	bound := r.Bound.instant()
	if i := slices.IndexFunc(s.living, func(other *record) bool { return other.Leads && other.Crashed }); i >= 0 {
		return s.living[i].hold(bound), true
	}
	gone := slices.Concat(s.all, s.gone)
	gone = slices.DeleteFunc(gone, func(other *record) bool {
		return !s.isEvicted(other.Name) || r.Regrouped && slices.Contains(r.Evicted, other.Name)
	})
	if len(gone) == 0 {
		return Hold{}, false
	}
	why := fmt.Sprintf("%s holds the bound at %v: it has been evicted, and the others are regrouping", gone[0].label(), bound)
	return Hold{gone[0].node, bound.time, why, gone[0].Name}, true
}

// boundOf says whose promise bounds a leader.
func (s *scene) boundOf(self *record) (Hold, bool) {
	if self.Topology {
		return s.upstream(self)
	}
	lowest, bound := s.lowest(), self.Bound.instant()
	switch {
	case len(s.silent) > 0 && bound != forever() && (len(lowest) == 0 || bound.less(lowest[0].Promise.instant())):
		return s.silent[0].mayHold(bound), true
	case len(lowest) == 0:
		return Hold{}, false
	}
	return lowest[0].hold(lowest[0].Promise.instant()), true
}

// upstream says who set the last bound of a federate with a topology.
func (s *scene) upstream(r *record) (Hold, bool) {
	if held := r.Held.instant(); r.Holder != "" && held != forever() {
		if holder := s.leaderOf(r.Holder); holder != nil {
			return holder.hold(held), true
		} else if silent := s.silence(r.Holder); silent != nil {
			return silent.mayHold(held), true
		}
	}
	return Hold{}, false
}

// lines describes the first few records for which describe gives anything.
func lines(records []*record, describe func(*record) string) (list []string) {
	for _, r := range records {
		if len(list) == mostNamed {
			break
		}
		if line := describe(r); line != "" && !slices.Contains(list, line) {
			list = append(list, line)
		}
	}
	return list
}

// diagnose says why time stands still, if any federate is waiting.
func (s *scene) diagnose() []string {
	absent := lines(s.silent, func(r *record) string {
		if s.formed {
			return r.label() + " " + unheard
		}
		return r.label() + " has not joined the federation"
	})
	if len(absent) > 0 && !s.formed && s.all[0].Everyone {
		absent = append(absent, "every node must join, unless the option federates lists those that do")
	}
	if i := slices.IndexFunc(s.all, func(r *record) bool { return r.Terms != s.all[0].Terms }); i >= 0 {
		absent = append(absent, fmt.Sprintf("%s and %s were given different tables of federates, or differ in survive", s.all[0].label(), s.all[i].label()))
	}
	blocked := slices.DeleteFunc(slices.Clone(s.living), func(r *record) bool { return !r.Asking })
	if len(blocked) == 0 && !slices.ContainsFunc(s.living, func(r *record) bool { return r.InCall }) {
		return absent
	}
	holds, holders := s.holds(blocked)
	remedies := lines(s.living, func(r *record) string {
		if !s.formed || !r.Crashed && (!r.Abandoned || !holders[r.Name]) {
			return ""
		}
		return fmt.Sprintf("to go on without %s, a survivor can call evict(%q); with the option survive, a crash or a kill evicts it at once",
			r.label(), r.Name)
	})
	return slices.Concat(absent, holds, s.laggards(len(blocked) > 0), remedies)
}

// holds describes those who hold up the blocked federates, and returns their names too.
func (s *scene) holds(blocked []*record) ([]string, map[string]bool) {
	names := map[string]bool{}
	if len(blocked) == 0 {
		return nil, names
	}
	if blocked[0].Topology {
		return lines(blocked, func(r *record) string {
			hold, _ := s.upstream(r)
			names[hold.Federate] = true
			return hold.Why
		}), names
	}
	lowest := s.lowest()
	if len(s.silent) > 0 && len(lowest) > 0 && lowest[0].Asking { // the holder is more likely one of the silent
		return nil, names
	}
	return lines(lowest, func(r *record) string {
		if r.Asking && r != lowest[0] {
			return ""
		}
		names[r.Name] = true
		return r.hold(r.Promise.instant()).Why
	}), names
}

// laggards names those that a regrouping waits for, or else a round.
func (s *scene) laggards(blocked bool) []string {
	leaders := slices.DeleteFunc(slices.Clone(s.living), func(r *record) bool { return !r.Leads })
	if len(s.evicted) > 0 && slices.ContainsFunc(leaders, func(r *record) bool { return !r.Ready }) {
		return append([]string{"the federates are regrouping without " + few(s.evicted)}, lines(leaders, func(r *record) string {
			if r.Crashed {
				return r.label() + " has crashed, and the regrouping waits for it"
			} else if len(r.Evicted) < len(s.evicted) {
				return r.label() + " has yet to hear of it"
			}
			return ""
		})...)
	}
	answers := 0
	for _, r := range leaders {
		answers = max(answers, r.Answers)
	}
	return lines(leaders, func(r *record) string {
		if !blocked || r.Answers == answers || r.Deferred > 0 {
			return ""
		}
		return fmt.Sprintf("%s has yet to take part in LBTS transaction %d", r.label(), r.Answers)
	})
}

func few(names []string) string {
	if len(names) > mostNamed {
		names = append(names[:mostNamed:mostNamed], "others")
	}
	return strings.Join(names, ", ")
}

func (s *scene) status() []string {
	var list []string
	for _, r := range s.all {
		c, line := r.Counters, r.label()+" "+r.State
		if s.isEvicted(r.Name) {
			line = r.label() + " has been evicted"
		}
		if r.Leads {
			line += fmt.Sprintf("; events: %d sent, %d delivered, %d queued", c.Sent, c.Delivered, c.Queued)
		}
		if c.Undelivered > 0 {
			line += fmt.Sprintf(", %d undelivered because it resigned", c.Undelivered)
		}
		if c.Discarded > 0 {
			line += fmt.Sprintf(", %d discarded", c.Discarded)
		}
		list = append(list, line)
	}
	for _, r := range s.gone {
		list = append(list, r.label()+" has been evicted")
	}
	if note := s.undelivered(); note != "" {
		list = append(list, note)
	}
	return append(list, s.diagnose()...)
}

func (s *scene) undelivered() string {
	var total Counters
	var resigned, discarding, reasons []string
	for _, r := range s.living {
		if c := r.Counters; r.Leads {
			total.Sent, total.Delivered = total.Sent+c.Sent, total.Delivered+c.Delivered+c.Queued
			if total.Undelivered += c.Undelivered; c.Undelivered > 0 {
				resigned = append(resigned, r.Name)
			}
			if total.Discarded += c.Discarded; c.Discarded > 0 {
				discarding = append(discarding, r.Name)
			}
		}
	}
	if total.Undelivered > 0 {
		reasons = append(reasons, fmt.Sprintf("%d because the federate had resigned (%s)", total.Undelivered, few(resigned)))
	}
	if total.Discarded > 0 {
		reasons = append(reasons, fmt.Sprintf("%d discarded after a change of subscription or an eviction (%s)", total.Discarded, few(discarding)))
	}
	// The sums balance only if everyone's are there, as of one instant.
	if missing := total.Sent - total.Delivered - total.Undelivered - total.Discarded; len(s.evicted) > 0 {
		reasons = append(reasons, fmt.Sprintf("any that an evicted federate had yet to send or to get (%s)", few(s.evicted)))
	} else if missing > 0 && !s.live {
		reasons = append(reasons, fmt.Sprintf("%d still in the network", missing))
	}
	if len(reasons) == 0 {
		return ""
	}
	return "undelivered events: " + strings.Join(reasons, "; ")
}
