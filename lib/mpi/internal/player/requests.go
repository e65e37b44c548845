package player

import (
	"maps"
	"slices"
)

// requests finds a rank's operations by the numbers of their requests. Readers give out low numbers again and again, which need no map.
// A nil one is empty.
type requests struct {
	low    []*progress
	others map[int]*progress
}

func (r *requests) find(number int) *progress {
	if r == nil {
		return nil
	}
	if uint(number) < uint(len(r.low)) && r.low[number] != nil {
		return r.low[number]
	}
	if len(r.others) == 0 {
		return nil
	}
	return r.others[number]
}

// add takes a number that is not in use.
func (r *requests) add(number int, p *progress) {
	if number < 0 || number > len(r.low)+8 {
		if r.others == nil {
			r.others = map[int]*progress{}
		}
		r.others[number] = p
		return
	}
	for len(r.low) <= number {
		r.low = append(r.low, nil)
	}
	r.low[number] = p
}

func (r *requests) remove(number int) {
	if uint(number) < uint(len(r.low)) && r.low[number] != nil {
		r.low[number] = nil
	} else {
		delete(r.others, number)
	}
}

// numbers lists those in use, in order.
func (r *requests) numbers() []int {
	if r == nil {
		return nil
	}
	numbers := slices.Collect(maps.Keys(r.others))
	for number, p := range r.low {
		if p != nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}
