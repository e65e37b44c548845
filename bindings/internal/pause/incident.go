package pause

import (
	"fmt"
	"slices"

	"weft/bindings/internal/api"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// variablesOf names what a condition on a kind of incident can see, in the order of valuesOf.
func variablesOf(kind string) []string {
	switch kind {
	case onDrop:
		return []string{"part", "cause", "packets"}
	case onFault:
		return []string{"part", "what"}
	}
	return []string{"from", "to", "size", "message", "via", "sent"}
}

func kindOf(incident sim.Incident) string {
	switch incident.(type) {
	case sim.Drop:
		return onDrop
	case sim.Fault:
		return onFault
	case fabric.Delivery:
		return onMessage
	}
	return ""
}

func (r *Runs) valuesOf(incident sim.Incident) (values []api.Value) {
	var plain []any
	switch i := incident.(type) {
	case sim.Drop:
		plain = []any{i.Part, i.Reason, i.Packets}
	case sim.Fault:
		plain = []any{i.Part, i.What}
	case fabric.Delivery:
		plain = []any{i.From, i.To, i.Message.Size(), r.runtime.EncodeMessage(i.Message), i.Via, i.Sent}
	}
	for _, value := range plain {
		values = append(values, r.runtime.Encode(value))
	}
	return values
}

func describe(incident sim.Incident) string {
	switch i := incident.(type) {
	case sim.Drop:
		if i.Packets == 1 {
			return fmt.Sprintf("a packet was dropped at %s (%s)", i.Part, i.Reason)
		}
		return fmt.Sprintf("%d packets were dropped at %s (%s)", i.Packets, i.Part, i.Reason)
	case sim.Fault:
		return i.Part + " " + i.What
	case fabric.Delivery:
		return fmt.Sprintf("a message of %v from %s has reached %s (via %s, sent at %v)", i.Message.Size(), i.From.Name, i.To.Name, i.Via, i.Sent)
	}
	return ""
}

// listen heeds the world only while a breakpoint needs that. Conditions wait for the end of the
// event, when the model is whole again.
func (r *Runs) listen() {
	if r.world.Heed(nil); slices.ContainsFunc(r.all, func(b *Breakpoint) bool { return b.kind != atLine }) {
		r.world.Heed(func(incident sim.Incident) {
			if kind := kindOf(incident); slices.ContainsFunc(r.all, func(b *Breakpoint) bool { return b.kind == kind }) {
				r.incidents = append(r.incidents, incident)
				r.pauser.Load().Attend(true)
			}
		})
	}
}

// incidentStop is for the first waiting incident that meets a breakpoint, or nil. The drops of one event, which may be
// all that a cable held, make one stop.
func (r *Runs) incidentStop() (stop *Stop) {
	for len(r.incidents) > 0 && stop == nil {
		stop = r.stopFor(r.nextIncident())
	}
	var others int64
	for stop != nil && stop.breakpoint.kind == onDrop && len(r.incidents) > 0 && kindOf(r.incidents[0]) == onDrop {
		if drop := r.nextIncident(); r.stopFor(drop) != nil {
			others += drop.(sim.Drop).Packets
		}
	}
	if others > 0 {
		stop.what += fmt.Sprintf("\n  and %d more in the same event", others)
	}
	return stop
}

func (r *Runs) nextIncident() (incident sim.Incident) {
	incident, r.incidents = r.incidents[0], r.incidents[1:]
	return incident
}

func (r *Runs) stopFor(incident sim.Incident) (stop *Stop) {
	for _, b := range r.all {
		if b.kind != kindOf(incident) {
			continue
		}
		holds, trouble, err := r.holdsFor(b, incident)
		if err != nil {
			r.world.Fail(err)
			return nil
		}
		if holds && r.hit(b, false) && stop == nil {
			stop = &Stop{breakpoint: b, incident: incident, what: fmt.Sprintf(" by breakpoint %d: %s%s", b.id, describe(incident), trouble)}
		}
	}
	return stop
}

func (r *Runs) holdsFor(b *Breakpoint, incident sim.Incident) (holds bool, trouble string, err error) {
	if b.test == nil {
		return true, "", nil
	}
	if b.elsewhere == nil {
		b.elsewhere = map[string]bool{}
		for _, name := range b.test.Names() {
			if r.runtime.Undefined(nil, name) {
				r.noteUnknown(b, name, variablesOf(b.kind))
			}
		}
	}
	return r.holds(b, func() ([]api.Value, error) {
		made, err := r.runtime.Try(b.test.In(nil))
		if err != nil {
			return nil, err
		}
		return r.runtime.Try(made[0], r.valuesOf(incident)...)
	})
}
