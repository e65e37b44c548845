package lua51

import "testing"

// trapCounter sets traps on some lines of every file, and counts how often each springs.
type trapCounter struct {
	lines  []int
	sprung map[int]int
}

func (c *trapCounter) Loaded(file *Listing) { file.SetTraps(c.lines) }

func (c *trapCounter) Trapped(_ *Listing, line int) error {
	c.sprung[line]++
	return nil
}

func TestATrapPartsInstructionsThatRunAsOne(t *testing.T) {
	const source = `for _ = 1, 5 do
		local _ = math
			.floor
	end`
	vm, counter := New(Config{}), &trapCounter{lines: []int{3}, sprung: map[int]int{}}
	vm.SetTrapper(counter)
	chunk, err := vm.Load(source, "pairs.lua")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := vm.NewFiber().Call(chunk); err != nil || counter.sprung[3] != 5 {
		t.Errorf("the traps sprang %v (%v)", counter.sprung, err)
	}
}
