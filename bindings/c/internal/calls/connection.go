package calls

import (
	"weft/lib/mxn"
)

// connection remembers whose collective calls control it; with no owner they are a third party's.
type connection struct {
	*mxn.Connection
	owner *object
}

func (k *connection) by() *mxn.Part {
	if k.owner == nil {
		return nil
	}
	return k.owner.part
}

func connectionCalls() map[string]operation {
	return map[string]operation{
		"weft_connect": inWorld(connect),
		"weft_request": inWorld(func(c *call) error {
			k := handle[*connection](c, "the connection")
			_, err := k.Request(c.p, k.by())
			return err
		}),
		"weft_change_frequencies": inWorld(func(c *call) error {
			k := handle[*connection](c, "the connection")
			return k.ChangeFrequencies(c.p, k.by(), c.float("from_every"), c.float("to_every"))
		}),
		"weft_release": inWorld(func(c *call) error {
			k := takeHandle[*connection](c, "the connection")
			return k.Release(c.p, k.by())
		}),
	}
}

func (c *call) pace() mxn.Pace {
	pace := mxn.Pace{Every: c.float("every")}
	if c.bool() {
		pace.Count = mxn.OwnTime
	}
	if stated, start := c.bool(), c.float("start"); stated {
		pace.Start = &start
	} else if start != 0 {
		refuse(invalid, "start needs has_start")
	}
	return pace
}

// region takes a weft_region, and says whether it is less than the whole array.
func (c *call) region() (r mxn.Region, partial bool) {
	count := c.within("a region's count", 0, maxList)
	for _, list := range []*[]int{&r.Lower, &r.Upper, &r.IDs} {
		if !c.skipNull() {
			*list, partial = c.ints("a region's list", count), true
		}
	}
	if count > 0 && !partial {
		refuse(invalid, "a region has a count, and neither bounds nor ids")
	}
	return r, partial
}

// schedule takes what a weft_connection_spec says of the elements that move. nil moves them all.
func (c *call) schedule(from, to *object) (*mxn.Schedule, error) {
	source, partOfSource := c.region()
	destination, partOfDestination := c.region()
	sum, halo, facesOnly, periodic := c.bool(), c.bool(), c.bool(), array[int32](c.word(), maxAxes, "periodic")
	l, regions := from.Spec().Layout, partOfSource || partOfDestination
	var wraps []bool
	for axis, flag := range periodic {
		if flag != 0 {
			if axis >= len(l.Shape()) {
				return nil, fail(invalid, "periodic has more entries than the %d axes", len(l.Shape()))
			} else if wraps == nil {
				wraps = make([]bool, len(l.Shape()))
			}
			wraps[axis] = true
		}
	}
	switch {
	case halo && regions:
		return nil, fail(invalid, "a halo takes no regions")
	case halo:
		return countingFromOne(mxn.NewHalo(l, mxn.Halo{Periodic: wraps, FacesOnly: facesOnly, Sum: sum}))
	case facesOnly || wraps != nil:
		return nil, fail(invalid, "only a halo takes periodic and faces_only")
	case regions || sum:
		return countingFromOne(mxn.NewCoupling(l, to.Spec().Layout, mxn.Coupling{From: source, To: destination, Sum: sum}))
	}
	return nil, nil
}

func connect(c *call) (err error) {
	k := &connection{}
	if id := c.word(); id != 0 {
		k.owner = c.ownObject(id)
	}
	from, to := handle[*object](c, "the source"), handle[*object](c, "the destination")
	spec := mxn.ConnectionSpec{From: from.Data, To: to.Data, Terms: mxn.Terms{From: c.pace(), To: c.pace()}}
	if spec.Terms.Schedule, err = c.schedule(from, to); err != nil {
		return err
	}
	deadline, place := c.deadline(), result[uint64](c, "the connection")
	if k.Connection, err = c.port.Connect(c.p, k.by(), spec, deadline); err == nil {
		*place = c.handles.add(k)
	}
	return err
}
