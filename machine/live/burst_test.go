package live

import (
	"testing"
	"time"
)

func TestTrustFollowsTheLongestSilenceOfABurst(t *testing.T) {
	const us = time.Microsecond
	for _, c := range []struct {
		packets   []time.Duration
		wait, get time.Duration
	}{
		{[]time.Duration{0, 10 * us, 20 * us}, 45 * us, saving},
		{[]time.Duration{0, 40 * us}, 41 * us, -40 * us},
		{[]time.Duration{0}, 35 * us, -35 * us},
		{[]time.Duration{0, 100 * us}, 101 * us, -100*us + saving},
		{[]time.Duration{0}, time.Second, -rescueAfter},
	} {
		b := &burst{trust: holdFrom, slow: slowAfter}
		for _, at := range c.packets {
			b.note(at)
		}
		if b.end(c.wait); b.trust-holdFrom != c.get {
			t.Errorf("%+v: the trust changed by %v", c, b.trust-holdFrom)
		}
	}
}

func TestLookingBeforeAWaitStopsWhereItFindsNothing(t *testing.T) {
	const waits = 100_000
	looks := func(l *lingering, found bool) (count int) {
		for range waits {
			if l.due() {
				l.learn(found)
				count++
			}
		}
		return count
	}
	l := &lingering{}
	if count := looks(l, false); count > waits/900 {
		t.Errorf("%d of %d long waits began with a look", count, waits)
	}
	if count := looks(l, true); count < waits-mostSkipped {
		t.Errorf("then only %d of %d short ones did", count, waits)
	}
	if count := looks(&lingering{crowded: true}, true); count > 0 {
		t.Errorf("a program with no core of its own looked %d times", count)
	}
}
