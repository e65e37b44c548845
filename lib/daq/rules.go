package daq

import "weft/machine/units"

// A rule is a queue of so many places with a fixed time of service. A leaky bucket and a derandomiser
// are both that, and simple dead time is one with a single place.
type rule struct {
	places  int
	service units.Time
	empty   units.Time // when it will have served all that it holds
	// losses is where its refusals are counted.
	losses *int64
}

// open is the first instant at which the rule has a free place.
func (r *rule) open() units.Time { return r.empty - units.Time(r.places-1)*r.service }

func (r *rule) admit(at units.Time) { r.empty = max(r.empty, at).Add(r.service) }

// newRules lists the rules in the order in which they are asked, so the derandomiser is the last.
func newRules(o Options, losses *Losses) []rule {
	var rules []rule
	if o.DeadTime > 0 {
		rules = append(rules, rule{places: 1, service: o.DeadTime, losses: &losses.DeadTime})
	}
	for _, bucket := range o.Buckets {
		rules = append(rules, rule{places: bucket.Size, service: bucket.Leak, losses: &losses.Bucket})
	}
	if d := o.Derandomiser; d != nil {
		rules = append(rules, rule{places: d.Depth, service: d.Readout, losses: &losses.Derandomiser})
	}
	return rules
}

// A veto adds up spans of time that may overlap, given in order of their starts.
type veto struct{ until, total units.Time }

func (v *veto) extend(from, to units.Time) {
	if from = max(from, v.until); to > from {
		v.total, v.until = v.total+to-from, to
	}
}

// upTo is the total before an instant that no span starts after.
func (v *veto) upTo(now units.Time) units.Time { return v.total - max(0, v.until-now) }
