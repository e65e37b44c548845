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

// repeat starts a process that takes n steps.
func repeat(w *sim.World, n int, step func(p *sim.Process, i int) error) {
	w.Spawn(sim.Options{}, func(p *sim.Process) (err error) {
		for i := 1; i <= n && err == nil; i++ {
			err = step(p, i)
		}
		return err
	})
}

func exponential(stream *sim.Stream, meanSeconds float64) sim.Time {
	return sim.Time(stream.ExpFloat64() * meanSeconds * float64(units.Second))
}

func pingpong(w *sim.World, n int) func() bool {
	ch, sum := sim.NewChan[int](w, "", 0), 0
	repeat(w, n, func(p *sim.Process, i int) error {
		p.Sleep(units.Microsecond)
		return ch.Send(p, i, sim.Never)
	})
	repeat(w, n, func(p *sim.Process, _ int) error {
		value, err := ch.Recv(p, sim.Never)
		sum += value
		return err
	})
	return func() bool { return sum == n*(n+1)/2 }
}

func hold(w *sim.World, n int) func() bool {
	random, wakes := w.Random("hold"), 0
	for range n {
		repeat(w, 100, func(p *sim.Process, _ int) error {
			p.Sleep(exponential(random, 1))
			wakes++
			return nil
		})
	}
	return func() bool { return wakes == 100*n }
}

func mm1(w *sim.World, n int) func() bool {
	arrivals, service := w.Random("arrivals"), w.Random("service")
	queue, total := sim.NewChan[sim.Time](w, "", n), 0.0
	repeat(w, n, func(p *sim.Process, _ int) error {
		p.Sleep(exponential(arrivals, 1.25))
		return queue.Send(p, w.Now(), sim.Never)
	})
	repeat(w, n, func(p *sim.Process, _ int) error {
		arrived, err := queue.Recv(p, sim.Never)
		p.Sleep(exponential(service, 1))
		total += (w.Now() - arrived).Seconds()
		return err
	})
	return func() bool { return math.Abs(total/float64(n)-5) < 0.5 }
}
