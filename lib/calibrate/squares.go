package calibrate

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// pull is the error that counts as much as a value's moving from its start by a factor of e. It settles what the data leave open.
	pull = 0.03
	// outlier is the error beyond which a measurement counts for less and less.
	outlier = 0.1
)

// A misfit gives the relative errors of a simulation with some values.
type misfit func(values []float64) ([]float64, error)

// leastSquares finds the positive values that make the errors smallest, by Gauss and Newton's method on their
// logarithms. It also says on which of them the errors depend; the others stay at their start.
func leastSquares(start []float64, errorsOf misfit) (values []float64, informed []bool, err error) {
	const rounds, settled, shortest = 20, 0.995, 1.0 / 16
	at := func(moves []float64) []float64 {
		values := make([]float64, len(start))
		for i, move := range moves {
			values[i] = start[i] * math.Exp(move)
		}
		return values
	}
	moved := func(moves []float64) ([]float64, error) { return errorsOf(at(moves)) }
	moves, informed := make([]float64, len(start)), make([]bool, len(start))
	errors, err := moved(moves)
	for round, gaining := 0, len(errors) > 0; err == nil && gaining && round < rounds; round++ {
		var slopes [][]float64
		if slopes, err = slopesOf(moved, moves, errors); err != nil {
			break
		}
		for i, slope := range slopes {
			informed[i] = informed[i] || floats.Norm(slope, math.Inf(1)) > 2*visible
		}
		step, before := newtonStep(slopes, moves, errors), loss(moves, errors)
		for share := 1.0; share >= shortest; share /= 2 {
			tried := floats.AddScaledTo(make([]float64, len(moves)), moves, share, step)
			var after []float64
			if after, err = moved(tried); err == nil && loss(tried, after) < before {
				moves, errors = tried, after
				break
			}
		}
		gaining = loss(moves, errors) < settled*before
	}
	for i := range moves {
		if !informed[i] {
			moves[i] = 0
		}
	}
	return at(moves), informed, err
}

func slopesOf(moved misfit, moves, errors []float64) ([][]float64, error) {
	const nudge = 0.05
	slopes := make([][]float64, len(moves))
	return slopes, inParallel(len(moves), func(i int) (err error) {
		nudged := slices.Clone(moves)
		nudged[i] += nudge
		if slopes[i], err = moved(nudged); err == nil {
			floats.Sub(slopes[i], errors)
			floats.Scale(1/nudge, slopes[i])
		}
		return err
	})
}

func loss(moves, errors []float64) float64 {
	total := pull * pull * floats.Dot(moves, moves)
	for _, e := range errors {
		total += outlier * outlier * math.Log1p(e*e/(outlier*outlier))
	}
	return total
}

// newtonStep changes no value by more than a factor of e.
func newtonStep(slopes [][]float64, moves, errors []float64) []float64 {
	rows := len(errors) + len(moves)
	a, b := mat.NewDense(rows, len(moves), nil), mat.NewVecDense(rows, nil)
	for row, e := range errors {
		weight := 1 / math.Hypot(1, e/outlier)
		for i := range moves {
			a.Set(row, i, weight*slopes[i][row])
		}
		b.SetVec(row, -weight*e)
	}
	for i, move := range moves {
		a.Set(len(errors)+i, i, pull)
		b.SetVec(len(errors)+i, -pull*move)
	}
	step := make([]float64, len(moves))
	_ = mat.NewVecDense(len(step), step).SolveVec(a, b) // the rows of pull keep it well conditioned
	floats.Scale(1/max(1, floats.Norm(step, math.Inf(1))), step)
	return step
}

// inParallel does the jobs from 0 to count-1 on all cores, and returns the first one's error.
func inParallel(count int, job func(i int) error) error {
	var running sync.WaitGroup
	errors, cores := make([]error, count), make(chan struct{}, runtime.GOMAXPROCS(0))
	for i := range count {
		cores <- struct{}{}
		running.Go(func() {
			errors[i] = job(i)
			<-cores
		})
	}
	running.Wait()
	return cmp.Or(errors...)
}
