package machines

import (
	"reflect"

	"weft/bindings/internal/api"
	"weft/machine/switched"
	"weft/machine/topology"
)

type inputOptions struct {
	Input *int `min:"0" doc:"The input port whose table is meant. Without it, the lowest port's is read, and all are set."`
}

func (o inputOptions) port() int {
	if o.Input == nil {
		return topology.AnyPort
	}
	return *o.Input
}

type intervalRecord struct {
	First   int  `required:"true" min:"0" doc:"The lowest label of the interval."`
	Last    int  `required:"true" min:"0" doc:"The highest label of the interval."`
	Port    *int `omit:"true" min:"0" doc:"The output; any member of its group may be taken."`
	Discard bool `omit:"true" doc:"In place of a port: the label is removed, and the next one routes the packet."`
}

func switchClass() api.Class {
	return api.Class{
		Name: "switch", Type: reflect.TypeFor[*switched.Switch](), Unique: true, Show: api.Shows(showSwitch),
		Doc: "A packet switch. Ports and labels are the hardware's numbers, from 0. Changes take effect at once.",
		Fields: []api.Field{
			api.Fixed("name", "string", "What reports call it.", func(s *switched.Switch) any { return s.Name() }),
			api.Fixed("links", "link[]", "Its cables, in order of port.", func(s *switched.Switch) any { return s.Links() }),
			api.Getter("failed", "boolean", "Whether it is out of order.", func(s *switched.Switch) any { return s.Failed() }),
		},
		Methods: []api.Func{
			api.Action("fail", "Stops the switch. Its links go down, and the packets in it are lost.", (*switched.Switch).Fail),
			api.Action("restore", "Starts the switch again, with the tables that it has.", (*switched.Switch).Restore),
			{
				Name: "intervals", Sig: "(options?: table): table[]", Options: inputOptions{}, Record: intervalRecord{}, Call: getIntervals,
				Doc: "The interval table. A packet whose label is in no interval is dropped.",
			},
			{
				Name: "set_intervals", Sig: "(intervals: table[], options?: table)", Options: inputOptions{}, Call: setIntervals,
				Doc: "Replaces the interval table with a list like the one that intervals returns.",
			},
			{
				Name: "groups", Sig: "(): integer[][]", Doc: "The groups of outputs that stand in for each other.",
				Call: func(c api.Call) int {
					s := api.Self[*switched.Switch](c)
					return c.Return(labelsOf(c, s.Wiring()).Groups(s.Number()))
				},
			},
			{
				Name: "set_groups", Sig: "(groups: integer[][])", Doc: "Replaces the groups, which may have any ports and any width.",
				Call: func(c api.Call) int {
					return program(c, api.Self[*switched.Switch](c), switched.Edit{Set: "groups", Groups: api.Arg[[][]int](c, 2)})
				},
			},
			{Name: "deletion", Sig: "(): integer[]", Doc: "The outputs that delete each packet's first label.", Call: getDeletion},
			{
				Name: "set_deletion", Sig: "(ports: integer[])", Doc: "Makes exactly these outputs delete each packet's first label.",
				Call: func(c api.Call) int {
					return program(c, api.Self[*switched.Switch](c), switched.Edit{Set: "deletion", Deletion: api.Arg[[]int](c, 2)})
				},
			},
		},
	}
}

func program(c api.Call, s *switched.Switch, edit switched.Edit) int {
	edit.Device = s.Name()
	c.Check(s.Wiring().Apply(edit))
	return 0
}

func getIntervals(c api.Call) int {
	s := api.Self[*switched.Switch](c)
	intervals, err := labelsOf(c, s.Wiring()).Intervals(s.Number(), api.Options[inputOptions](c, 2).port())
	c.Check(err)
	rows := make([]intervalRecord, len(intervals))
	for i, in := range intervals {
		if rows[i] = (intervalRecord{First: in.First, Last: in.Last, Discard: in.Port == topology.Portal}); !rows[i].Discard {
			rows[i].Port = &in.Port
		}
	}
	return c.Return(rows)
}

func setIntervals(c api.Call) int {
	s, rows := api.Self[*switched.Switch](c), api.Arg[[]intervalRecord](c, 2)
	edit := switched.Edit{Set: "intervals", Port: api.Options[inputOptions](c, 3).port()}
	for i, row := range rows {
		in := topology.Interval{First: row.First, Last: row.Last, Port: topology.Portal}
		if row.Discard == (row.Port != nil) {
			c.Raise("interval %d needs either a port or discard = true", i+1)
		} else if row.Port != nil {
			in.Port = *row.Port
		}
		edit.Intervals = append(edit.Intervals, in)
	}
	return program(c, s, edit)
}

func getDeletion(c api.Call) int {
	s := api.Self[*switched.Switch](c)
	g := s.Wiring().Graph()
	var ports []int
	for port := range g.Devices[g.Switches[s.Number()]].Ports {
		if labelsOf(c, s.Wiring()).Deletes(s.Number(), port) {
			ports = append(ports, port)
		}
	}
	return c.Return(ports)
}
