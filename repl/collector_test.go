package repl

import "testing"

// --max-memory defaults to half of the computer's memory, which relies on a large heap only doubling.
func TestOnlySmallHeapsGrowBeyondDouble(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 1 << 20: 400, 64 << 20: 200, 128 << 20: 100, 8 << 30: 100} {
		if got := growthFor(live); got != want {
			t.Errorf("%d live bytes may grow by %d%%, want %d%%", live, got, want)
		}
	}
}
