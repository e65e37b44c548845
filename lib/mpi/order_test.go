package mpi_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/lib/explore"
	"weft/lib/factory"
	"weft/lib/mpi"
	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

func smallCluster(w *sim.World) (fabric.Machine, error) {
	return (&factory.Factory{World: w}).Build("loggp", option.New("nodes", 4, "latency", "2us", "bandwidth", "1GB/s", "overhead", "1us", "jitter", "9us"))
}

func transputers(w *sim.World) (fabric.Machine, error) {
	return (&factory.Factory{World: w}).Build("switch", option.New("nodes", 4))
}

// letter is what a message of the random programs carries.
type letter struct{ from, tag, serial int }

// posting is a receive, with what it took.
type posting struct {
	from, tag int
	request   *mpi.Request
}

func (p posting) fits(l letter) bool {
	return (p.from == mpi.Any || p.from == l.from) && (p.tag == mpi.Any || p.tag == l.tag)
}

// checkOrder holds receives, in the order of their posting, to the standard: none takes a message
// while an earlier one from the same sender, which it would take too, is left for a later receive.
func checkOrder(postings []posting, sent int) error {
	var letters []letter
	for _, p := range postings {
		got := p.request.Received()
		if got.From == 0 {
			letters = append(letters, letter{})
			continue
		}
		l := got.Message.Value.(letter)
		if !p.fits(l) || got.From != l.from || got.Tag != l.tag || slices.Contains(letters, l) {
			return fmt.Errorf("a receive from %d with tag %d took %+v as %+v", p.from, p.tag, l, got)
		}
		letters, sent = append(letters, l), sent-1
	}
	for i, p := range postings {
		for _, later := range letters[i+1:] {
			if mine := letters[i]; later.from == mine.from && later.serial < mine.serial && p.fits(later) {
				return fmt.Errorf("%+v overtook %+v", mine, later)
			} else if mine.from == 0 && later.from != 0 && p.fits(later) {
				return fmt.Errorf("%+v went past receive %d to a later one", later, i)
			}
		}
	}
	if sent != 0 {
		return fmt.Errorf("%d messages were not received", sent)
	}
	return nil
}

const lettersEach = 12

func sendLetters(comm *mpi.Comm, random *rand.Rand) error {
	var requests []*mpi.Request
	for serial := range lettersEach {
		l, start := letter{comm.Rank(), random.IntN(3), serial}, comm.Isend
		if random.IntN(4) == 0 {
			start = comm.Issend
		}
		q, err := start(1, l.tag, fabric.Message{Pad: units.Size(random.IntN(200)), Value: l})
		if requests = append(requests, q); err != nil {
			return err
		}
		if err := comm.Compute(units.Time(random.IntN(3)) * 5 * units.Microsecond); err != nil {
			return err
		}
	}
	return mpi.WaitAll(requests, sim.Never)
}

// receiveLetters posts receives of every form, then enough that take anything, and cancels those that are left.
func receiveLetters(comm *mpi.Comm, random *rand.Rand) error {
	sent := lettersEach * (comm.Size() - 1)
	var postings []posting
	var requests []*mpi.Request
	for i := range 2 * sent {
		p := posting{from: mpi.Any, tag: mpi.Any}
		if i < sent && random.IntN(2) == 0 {
			p.from = 2 + random.IntN(comm.Size()-1)
		}
		if i < sent && random.IntN(3) > 0 {
			p.tag = random.IntN(3)
		}
		var err error
		if random.IntN(4) == 0 {
			_ = comm.Compute(units.Time(random.IntN(20)) * units.Microsecond) // Irecv has the same checks
			_, _ = comm.Iprobe(p.from, p.tag)
		}
		if p.request, err = comm.Irecv(p.from, p.tag); err != nil {
			return err
		}
		postings, requests = append(postings, p), append(requests, p.request)
	}
	for range sent {
		if _, err := mpi.WaitAny(requests, sim.Never); err != nil {
			return err
		}
	}
	for _, q := range requests {
		if _, err := q.Cancel(); err != nil {
			return err
		}
	}
	return checkOrder(postings, sent)
}

func TestMessagesKeepMPIsOrderUnderAnySchedule(t *testing.T) {
	for seed := range uint64(24) {
		build := smallCluster
		if seed%6 == 0 {
			build = transputers
		}
		result, err := explore.Search(func(attach func(*sim.World)) error {
			w := sim.New(seed)
			defer w.Close()
			attach(w)
			m, err := build(w)
			if err != nil {
				return err
			}
			var notes []string
			options := mpi.Options{EagerLimit: new(units.Size(100)), Note: func(note string) { notes = append(notes, note) }}
			err = mpi.Run(m, options, func(comm *mpi.Comm) error {
				random := rand.New(rand.NewPCG(seed, uint64(comm.Rank())))
				if comm.Rank() == 1 {
					return receiveLetters(comm, random)
				}
				return sendLetters(comm, random)
			})
			if err == nil && notes != nil {
				return fmt.Errorf("notes: %v", notes)
			}
			return err
		}, explore.Options{Runs: 30})
		if err != nil || result.Failure != nil {
			t.Fatalf("seed %d: %v %+v", seed, err, result.Failure)
		}
	}
}

// The senders are a second apart, which no delay of the machine's own could make up.
func TestASearchFindsEveryOrderOfAWildcard(t *testing.T) {
	for _, receiverWaits := range []units.Time{0, 5 * units.Second} {
		orders := map[string]bool{}
		_, err := explore.Search(func(attach func(*sim.World)) error {
			w := sim.New(1)
			defer w.Close()
			attach(w)
			m, _ := smallCluster(w)
			return mpi.Run(m, mpi.Options{}, func(comm *mpi.Comm) error {
				if comm.Rank() > 1 {
					_ = comm.Compute(units.Time(comm.Rank()) * units.Second)
					return comm.Send(1, 0, fabric.Message{})
				}
				_ = comm.Compute(receiverWaits)
				_, _ = comm.Iprobe(1, 0)
				order := ""
				for range 3 {
					got, _ := comm.Recv(mpi.Any, mpi.Any, sim.Never)
					order += fmt.Sprint(got.From)
				}
				orders[order] = true
				return nil
			})
		}, explore.Options{Runs: 200})
		if err != nil || len(orders) != 6 || orders[""] {
			t.Errorf("after %v the orders were %v, want all six; %v", receiverWaits, orders, err)
		}
	}
}

// holdOnce has the first wildcard pass over its message.
type holdOnce struct{ held bool }

func (h *holdOnce) Choose(choice sim.Choice) int {
	if choice.Kind != sim.AltInput || h.held {
		return 0
	}
	h.held = true
	return 1
}

// The hold ends while the receiver is paying for a later message, and before the stream does.
func TestAHoldOnALongStreamEndsAndKeepsItsOrder(t *testing.T) {
	const messages = 20_000
	w := sim.New(1)
	defer w.Close()
	w.SetChooser(new(holdOnce))
	m, _ := (&factory.Factory{World: w}).Build("loggp", option.New("nodes", 2, "latency", "1us", "bandwidth", "1GB/s", "send_overhead", "700ns", "recv_overhead", "900ns"))
	err := mpi.Run(m, mpi.Options{}, func(comm *mpi.Comm) error {
		for tag := range messages {
			if comm.Rank() == 2 {
				_ = comm.Send(1, tag, fabric.Message{}) // the receiver would miss it
			} else if got, _ := comm.Recv(mpi.Any, mpi.Any, sim.Never); got.Tag != tag {
				return fmt.Errorf("message %d came in the place of %d", got.Tag, tag)
			} else if tag == 0 && (w.Now() < units.Millisecond || w.Now() > 14*units.Millisecond) {
				return fmt.Errorf("the hold ended at %v", w.Now())
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
