// Command kernel runs pingpong, hold or mm1 with Go processes: kernel WORKLOAD N.
package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"strconv"

	"weft/machine/sim"
	"weft/machine/units"
)

func main() {
	workloads := map[string]func(*sim.World, int) func() bool{"pingpong": pingpong, "hold": hold, "mm1": mm1}
	if len(os.Args) != 3 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: kernel pingpong|hold|mm1 N")
	}
	n, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	w := sim.New(1)
	right := workloads[os.Args[1]](w, n)
	if _, err := w.Run(); err != nil || !right() {
		log.Fatalf("wrong result at %v (error: %v)", w.Now(), err)
	}
	fmt.Println(w.Now())
}

func spawn(w *sim.World, body func(*sim.Process)) {
	w.Spawn(sim.Options{}, func(p *sim.Process) error {
		body(p)
		return nil
	})
}

func exponential(stream *sim.Stream, meanSeconds float64) sim.Time {
	return sim.Time(stream.ExpFloat64() * meanSeconds * float64(units.Second))
}

func pingpong(w *sim.World, n int) func() bool {
	ch, sum := sim.NewChan[int](w, "", 0), 0
	spawn(w, func(p *sim.Process) {
		for i := 1; i <= n; i++ {
			p.Sleep(units.Microsecond)
			_ = ch.Send(p, i, sim.Never) // the channel stays open, and there is no deadline
		}
	})
	spawn(w, func(p *sim.Process) {
		for range n {
			value, _ := ch.Recv(p, sim.Never)
			sum += value
		}
	})
	return func() bool { return sum == n*(n+1)/2 }
}

func hold(w *sim.World, n int) func() bool {
	random, wakes := w.Random("hold"), 0
	for range n {
		spawn(w, func(p *sim.Process) {
			for range 100 {
				p.Sleep(exponential(random, 1))
				wakes++
			}
		})
	}
	return func() bool { return wakes == 100*n }
}

func mm1(w *sim.World, n int) func() bool {
	arrivals, service := w.Random("arrivals"), w.Random("service")
	queue, total := sim.NewChan[sim.Time](w, "", n), 0.0
	spawn(w, func(p *sim.Process) {
		for range n {
			p.Sleep(exponential(arrivals, 1.25))
			_ = queue.Send(p, w.Now(), sim.Never) // as in pingpong
		}
	})
	spawn(w, func(p *sim.Process) {
		for range n {
			arrived, _ := queue.Recv(p, sim.Never)
			p.Sleep(exponential(service, 1))
			total += (w.Now() - arrived).Seconds()
		}
	})
	return func() bool { return math.Abs(total/float64(n)-5) < 0.5 }
}
