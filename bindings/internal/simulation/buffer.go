package simulation

import (
	"reflect"

	"weft/bindings/internal/api"
	"weft/machine/sim"
	"weft/machine/units"
)

type bufferOptions struct {
	Name     string `doc:"What reports call the buffer."`
	Capacity *int   `min:"1" doc:"How many things it holds. By default there is no limit."`
}

type recordOptions struct {
	Offered *int64      `min:"0" doc:"The requests so far."`
	Refused *int64      `min:"0" doc:"Those of them that were turned away."`
	Full    *units.Time `doc:"The time spent full so far. Once it is given, the buffer does not time itself."`
	Level   *int        `min:"0" doc:"What it holds now."`
	Peak    *int        `min:"0" doc:"The most that it has held."`
}

func bufferModule() api.Module {
	count := func(c api.Call) int {
		if c.Given(2) {
			return c.Int(2, 1, 1<<40)
		}
		return 1
	}
	counted := func(name, luaType, doc string, pick func(sim.Counts) any) api.Field {
		return api.Getter(name, luaType, doc, func(b *sim.Buffer) any { return pick(b.Counts()) })
	}
	return api.Module{
		Name: "sim",
		Funcs: []api.Func{{
			Name: "buffer", Sig: "(options?: table): buffer", Options: bufferOptions{},
			Doc: "Makes the counter of a buffer that the script keeps itself, so that explanations can name it. It never blocks, and makes no events.",
			Call: func(c api.Call) int {
				o, capacity := api.Options[bufferOptions](c, 1), 0
				replace(&capacity, o.Capacity)
				return c.Return(sim.NewBuffer(c.World(), o.Name, "buffers", capacity))
			},
		}},
		Classes: []api.Class{{
			Name: "buffer", Doc: "The counts of a buffer in the script.", Type: reflect.TypeFor[*sim.Buffer](), Show: api.Shows(showBuffer),
			Fields: []api.Field{
				counted("level", "integer", "What it holds.", func(n sim.Counts) any { return n.Level }),
				counted("offered", "integer", "The requests so far.", func(n sim.Counts) any { return n.Offered }),
				counted("refused", "integer", "Those that it turned away.", func(n sim.Counts) any { return n.Refused }),
				counted("full", "number", "The seconds that it has been full.", func(n sim.Counts) any { return n.Full }),
			},
			Methods: []api.Func{
				{
					Name: "put", Sig: "(count?: integer): boolean", Doc: "Adds things, one by default. If they do not all fit, it counts a refusal and returns false.",
					Call: func(c api.Call) int { return c.PushBool(api.Self[*sim.Buffer](c).Put(count(c))) },
				},
				{
					Name: "take", Sig: "(count?: integer)", Doc: "Removes things, one by default.",
					Call: func(c api.Call) int {
						c.Check(api.Self[*sim.Buffer](c).Take(count(c)))
						return 0
					},
				},
				{
					Name: "record", Sig: "(totals: table)", Options: recordOptions{}, Call: recordCounts,
					Doc: "Replaces the counts that are given, for a script that keeps its own in place of calling put and take.",
				},
			},
		}},
	}
}

func recordCounts(c api.Call) int {
	b, o := api.Self[*sim.Buffer](c), api.Options[recordOptions](c, 2)
	counts := b.Counts()
	replace(&counts.Offered, o.Offered)
	replace(&counts.Refused, o.Refused)
	replace(&counts.Full, o.Full)
	replace(&counts.Level, o.Level)
	replace(&counts.Peak, o.Peak)
	if o.Offered != nil && counts.Refused > counts.Offered {
		c.Raise("%s cannot have refused %d of %d requests", b.Name(), counts.Refused, counts.Offered)
	}
	if now := c.World().Now(); counts.Full > now {
		c.Raise("%s cannot have been full for %v of %v", b.Name(), counts.Full, now)
	}
	if held := max(counts.Level, counts.Peak); b.Cap() > 0 && held > b.Cap() {
		c.Raise("%s cannot have held %d, since its capacity is %d", b.Name(), held, b.Cap())
	}
	b.Record(counts, o.Full != nil)
	return 0
}

func replace[T any](value, with *T) {
	if with != nil {
		*value = *with
	}
}
