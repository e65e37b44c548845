package mesh

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

// A witness writes down all that its mesh hears.
type witness struct {
	*Mesh
	messages chan heard
	deaths   chan *Death
	left     chan int
}

type heard struct {
	from int
	Message
}

func listenTo(m *Mesh) *witness {
	w := &witness{m, make(chan heard, 4096), make(chan *Death, 64), make(chan int, 64)}
	m.Start(Handlers{
		Receive: func(from int, message Message) {
			message.Head = append([]byte{}, message.Head...)
			w.messages <- heard{from, message}
		},
		Died:   func(d *Death) { w.deaths <- d },
		Left:   func(rank int) { w.left <- rank },
		Status: func() string { return fmt.Sprint("status from rank ", m.Rank()) },
	})
	return w
}

func local(t testing.TB, n int) []*Mesh {
	t.Helper()
	meshes, err := Local(n)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range meshes {
		t.Cleanup(m.Sever)
	}
	return meshes
}

func next[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func randomMessage(random *rand.Rand) Message {
	length := func() int {
		sizes := []int{0, 0, 5, 200, readAhead, maxPayload - 8, 2 * maxPayload}
		return max(sizes[random.IntN(len(sizes))]+random.IntN(17)-8, 0)
	}
	text := func(n int) string { return strings.Repeat(fmt.Sprint(random.Uint32()|1<<31, ";"), n/11+1)[:n] }
	return Message{Head: []byte(text(min(length(), MaxHead))), Data: text(length()), Value: text(length()), Zeros: length()}
}

func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	t.Parallel()
	const n, count = 3, 40
	stream := func(from, to int) *rand.Rand { return rand.New(rand.NewPCG(uint64(from), uint64(to))) }
	meshes := local(t, n)
	for from, m := range meshes { // nobody reads yet, so a Send that could block would
		for to := range n {
			for i, random := 0, stream(from, to); i < count && to != from; i++ {
				message := randomMessage(random)
				m.Send(to, message)
				clear(message.Head)
			}
		}
	}
	for to, m := range meshes {
		w, streams := listenTo(m), []*rand.Rand{stream(0, to), stream(1, to), stream(2, to)}
		for i := range (n - 1) * count {
			if got := next(t, w.messages); !reflect.DeepEqual(got.Message, randomMessage(streams[got.from])) {
				t.Fatalf("message %d to rank %d is not the next from rank %d", i, to, got.from)
			}
		}
	}
}

func TestCloseDeliversAndIsNoDeath(t *testing.T) {
	t.Parallel()
	meshes := local(t, 2)
	data := strings.Repeat("0123456789abcdef", 2<<20)
	meshes[0].Send(1, Message{Data: data})
	go meshes[0].Close()
	w := listenTo(meshes[1])
	if rank := next(t, w.left); rank != 0 || len(w.messages) != 1 || (<-w.messages).Data != data {
		t.Errorf("rank %d left before its message had come", rank)
	}
	w.Send(0, Message{Data: "too late"})
	if w.Close(); len(w.deaths) > 0 {
		t.Error(<-w.deaths)
	}
}

func TestAllNameTheFirstCause(t *testing.T) {
	t.Parallel()
	const n = 6
	for round := range 4 * n {
		meshes, victim, first := local(t, n), round%n, make(chan *Death, n)
		for _, m := range meshes {
			m.Start(Handlers{Died: func(d *Death) {
				m.Sever() // as a program that exits on the spot
				first <- d
			}})
		}
		want := Death{Member: meshes[0].Members()[victim], How: "died"}
		if round < 2*n {
			meshes[victim].Sever()
		} else {
			meshes[victim].Abort("it is full", 4)
			want.How, want.Code = "failed: it is full", 4
		}
		for range n - 1 {
			if got := next(t, first); *got != want {
				t.Fatalf("round %d: got %q, want %q", round, got, &want)
			}
		}
	}
}

func TestADeathFollowsTheLastMessageAndSurvivorsGoOn(t *testing.T) {
	t.Parallel()
	meshes := local(t, 3)
	for range 100 {
		meshes[0].Send(1, Message{Data: "last words"})
	}
	meshes[0].Sever()
	c := listenTo(meshes[2])
	_ = next(t, c.deaths)
	b := listenTo(meshes[1])
	if _ = next(t, b.deaths); len(b.messages) != 100 {
		t.Errorf("%d messages came before the death", len(b.messages))
	}
	b.Send(0, Message{Data: "dropped"})
	b.Send(2, Message{Data: "still here"})
	if got := next(t, c.messages); got.Data != "still here" || len(b.deaths)+len(c.deaths) > 0 {
		t.Errorf("got %v, and %d more deaths", got, len(b.deaths)+len(c.deaths))
	}
}

func TestAMalformedFrameDropsOnlyItsSender(t *testing.T) {
	t.Parallel()
	frame := func(kind frameKind, payload string) []byte {
		return endFrame(append(beginFrame(nil, kind), payload...), 0)
	}
	for name, bytes := range map[string][]byte{
		"oversized":     {1, 0, 4, 0, byte(frameMessage)},
		"unknown kind":  frame(9, ""),
		"no lengths":    frame(frameMessage, "\x00"),
		"long head":     frame(frameMessage, "\x05\x00\x00\x00abc"),
		"too much":      frame(frameMessage, "\x00\x01\x00\x00abc"),
		"stray part":    frame(frameMore, "abc"),
		"false length":  append(frame(frameMessage, "\x00\xff\xff\xff\xff\xff\xff\xff\x7f\x00\x00abc"), frame(frameMessage, "\x00\x00\x00\x00")...),
		"not JSON":      frame(frameNote, "{"),
		"unknown death": frame(frameNote, `{"Death":{"Member":{"Rank":3}}}`),
	} {
		meshes := local(t, 3)
		b, c := listenTo(meshes[1]), listenTo(meshes[2])
		meshes[0].stop() // it has gone wrong, and tells nobody what it sees
		if _, err := meshes[0].peers[1].socket.Write(bytes); err != nil {
			t.Fatal(err)
		}
		if d := next(t, b.deaths); d.Member.Rank != 0 || !strings.Contains(d.How, "malformed") {
			t.Errorf("%s: %v", name, d)
		}
		if b.Send(2, Message{Data: "fine"}); next(t, c.messages).Data != "fine" || len(b.messages) > 0 {
			t.Errorf("%s: the others were harmed", name)
		}
	}
}

// BenchmarkRoundTrip has both ends in one process, and hands each message to another goroutine, as a world does.
func BenchmarkRoundTrip(b *testing.B) {
	for _, size := range []int{16, 64 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			meshes := local(b, 2)
			near, far := listenTo(meshes[0]), listenTo(meshes[1])
			message := Message{Data: strings.Repeat("x", size)}
			b.SetBytes(2 * int64(size))
			for b.Loop() {
				near.Send(1, message)
				far.Send(0, (<-far.messages).Message)
				<-near.messages
			}
		})
	}
}
