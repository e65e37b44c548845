package coupling

import (
	"reflect"

	"weft/bindings/internal/api"
	"weft/lib/mxn"
)

// mxnRowWeight is how many list items one row of a schedule counts as.
const mxnRowWeight = 16

type mxnTypeOption struct {
	Type mxn.Type `enum:"float64|float32|int64|int32|int16|complex128|complex64|byte" doc:"The type of the elements."`
}

type mxnExtrapolateOptions struct {
	From *mxn.Layout `doc:"The new source layout, if it changes."`
	To   *mxn.Layout `doc:"The new destination layout, if it changes."`
}

type mxnMessage struct {
	From     int `doc:"The sending rank."`
	To       int `doc:"The receiving rank."`
	Elements int `doc:"The number of elements."`
	Bytes    int `doc:"Their size."`
}

type mxnTotals struct {
	Messages int `doc:"The pairs of ranks that share elements."`
	Elements int `doc:"The elements that move."`
	Bytes    int `doc:"Their size."`
}

// mxnScheduleTotals also checks that the schedule is live and that its size fits.
func mxnScheduleTotals(c api.Call) (*mxn.Schedule, mxnTotals) {
	s := api.Self[*mxn.Schedule](c)
	var totals mxnTotals
	var err error
	totals.Messages, totals.Elements, err = s.Totals()
	c.Check(err)
	totals.Bytes, err = api.Options[mxnTypeOption](c, 2).Type.Size(totals.Elements)
	c.Check(err)
	return s, totals
}

func mxnScheduleClass() api.Class {
	return api.Class{
		Name: "mxn_schedule", Type: reflect.TypeFor[*mxn.Schedule](), Timeless: true, Show: api.Shows(showSchedule),
		Doc: "What each rank of one layout sends to each rank of another. Any number of connections can share one.",
		Methods: []api.Func{
			{
				Name: "messages", Sig: "(options?: table): table[]", Options: mxnTypeOption{mxn.Float64}, Record: mxnMessage{},
				Doc: "Lists who sends how much to whom in one transfer, by sender and then by receiver.",
				Call: func(c api.Call) int {
					s, totals := mxnScheduleTotals(c)
					if limit := maxMxNList / mxnRowWeight; totals.Messages > limit {
						c.Raise("%d messages are more than the limit of %d in one list; totals() works at any size", totals.Messages, limit)
					}
					c.ReserveItems(totals.Messages * mxnRowWeight)
					rows := make([]mxnMessage, 0, totals.Messages)
					for m := range s.Messages() {
						rows = append(rows, mxnMessage{m.From + 1, m.To + 1, m.Elements, totals.Bytes / totals.Elements * m.Elements})
					}
					return c.Return(rows)
				},
			},
			{
				Name: "totals", Sig: "(options?: table): table", Options: mxnTypeOption{mxn.Float64}, Record: mxnTotals{},
				Doc: "Sums the messages of one transfer, without listing them.",
				Call: func(c api.Call) int {
					_, totals := mxnScheduleTotals(c)
					return c.Return(totals)
				},
			},
			{
				Name: "extrapolate", Sig: "(options?: table): mxn_schedule", Options: mxnExtrapolateOptions{},
				Doc: "Makes a schedule like this one with a new layout on either side. Axes that have not changed are not planned again.",
				Call: func(c api.Call) int {
					s, o := api.Self[*mxn.Schedule](c), api.Options[mxnExtrapolateOptions](c, 2)
					s, err := s.Extrapolate(o.From, o.To)
					c.Check(err)
					return c.Return(s)
				},
			},
			{
				Name: "free", Sig: "()", Doc: "Ends the use of the schedule. Connections that already use it carry on.",
				Call: func(c api.Call) int {
					api.Self[*mxn.Schedule](c).Free()
					return 0
				},
			},
		},
	}
}
