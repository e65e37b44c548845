package sim_test

import (
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
)

// Two processes meet on a channel.
func Example() {
	w := sim.New(1)
	defer w.Close()
	readings := sim.NewChan[int](w, "readings", 0)

	w.Spawn(sim.Options{Name: "sensor"}, func(p *sim.Process) error {
		defer readings.Close()
		for reading := range 3 {
			p.Sleep(5 * units.Microsecond)
			if err := readings.Send(p, reading, sim.Never); err != nil {
				return err
			}
		}
		return nil
	})
	w.Spawn(sim.Options{Name: "logger"}, func(p *sim.Process) error {
		for {
			reading, err := readings.Recv(p, sim.Never)
			if err != nil {
				return nil //nolint:nilerr // the sensor has closed the channel
			}
			fmt.Println(w.Now(), reading)
		}
	})

	fmt.Println(w.Run())
	// Output:
	// 5 us 0
	// 10 us 1
	// 15 us 2
	// done <nil>
}

// A stuck run says who waits for whom.
func ExampleDeadlock() {
	w := sim.New(1)
	defer w.Close()
	bus, memory := sim.NewResource(w, "bus", 1), sim.NewResource(w, "memory", 1)
	takeBoth := func(first, second *sim.Resource) func(*sim.Process) error {
		return func(p *sim.Process) error {
			if err := first.Acquire(p, 1, sim.Never); err != nil {
				return err
			}
			p.Sleep(units.Microsecond)
			return second.Acquire(p, 1, sim.Never)
		}
	}
	w.Spawn(sim.Options{Name: "reader"}, takeBoth(bus, memory))
	w.Spawn(sim.Options{Name: "writer"}, takeBoth(memory, bus))

	_, err := w.Run()
	fmt.Println(err)
	// Output:
	// deadlock at 1 us
	//   wait cycle: reader -> writer -> reader
	//   reader waits for memory, held by writer, since 1 us
	//   writer waits for bus, held by reader, since 1 us
}
