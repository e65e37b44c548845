package phases

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/sim"
	"weft/machine/units"
)

type plainUser struct {
	Flow
	until units.Time
}

// A plainLink remembers its users the slow way.
type plainLink struct {
	users   []plainUser
	crowded units.Time
}

func (k *plainLink) use(f Flow, now, until units.Time) {
	place := slices.IndexFunc(k.users, func(u plainUser) bool { return u.Flow == f })
	if place < 0 && len(k.users) < mostUsers {
		place, k.users = len(k.users), append(k.users, plainUser{})
	} else if place < 0 {
		place = 0
		for i, u := range k.users {
			if u.until < k.users[place].until {
				place = i
			}
		}
		k.crowded = max(k.crowded, min(k.users[place].until, now))
	}
	k.users[place] = plainUser{f, until}
}

func TestALinkRemembersTheUsersThatAPlainListDoes(t *testing.T) {
	for seed := range uint64(40) {
		random, w := rand.New(rand.NewPCG(seed, 0)), sim.New(1)
		ledger, plain, trips := New(w, nil, nil), plainLink{crowded: -1}, make([]Trip, 2+seed/2)
		for range 200 {
			i, now := random.IntN(len(trips)), w.Now()
			switch f, trip := (Flow{int32(i / 4), int32(i % 3)}), &trips[i]; {
			case seed%2 == 0:
				until := now + units.Time(random.IntN(5))
				ledger.Queue(0, f, 1, until)
				plain.use(f, now, until)
			case trip.UnderWay():
				ledger.Leave(trip, 1, Nowhere)
				plain.use(f, now, now)
			default:
				ledger.Enter(trip, f, 0, 1)
				plain.use(f, now, units.Never)
			}
			var got []plainUser
			k := ledger.link(0)
			for place, u := range k.users {
				if u != nobody {
					got = append(got, plainUser{u.flow(), k.until[place]})
				}
			}
			if !slices.Equal(got, plain.users) || k.crowded != plain.crowded {
				t.Fatalf("seed %d: got %v and %v, want %+v", seed, got, k.crowded, plain)
			}
			w.Main().Sleep(units.Time(random.IntN(3)))
		}
		w.Close()
	}
}
