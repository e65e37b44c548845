package units

import (
	"math"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		text      string
		value     float64
		dimension Dimension
	}{
		{"5us", 5e-6, OfTime}, {" 2.5 ms ", 2.5e-3, OfTime}, {"1e3ns", 1e-6, OfTime}, {"7µs", 7e-6, OfTime},
		{"4KiB", 4096, OfSize}, {"1.2KB", 1200, OfSize}, {"8bit", 1, OfSize},
		{"100Mbit/s", 12.5e6, OfRate}, {"1Gbps", 125e6, OfRate}, {"66 MB/s", 66e6, OfRate},
		{"20MHz", 20e6, OfFrequency}, {"46Hz", 46, OfFrequency}, {"-3", -3, Plain},
	} {
		if value, dimension, err := Parse(c.text); err != nil || value != c.value || dimension != c.dimension {
			t.Errorf("Parse(%q) = %v, %v, %v; want %v, %v", c.text, value, dimension, err, c.value, c.dimension)
		}
	}
	for _, text := range []string{"", "us", "5 parsecs", "1e999s", "1e308GB", "nan", "5mb", "1.2.3s"} {
		if _, _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) gave no error", text)
		}
	}
}

func TestFromSecondsRefusesWhatTheClockCannotHold(t *testing.T) {
	for seconds, want := range map[float64]string{-1: "negative", 1e-13: "resolution", 1e7: "106 days", math.Inf(1): "106 days", math.NaN(): "nan"} {
		if _, err := FromSeconds(seconds); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("FromSeconds(%g): got %v, want an error with %q", seconds, err, want)
		}
	}
	if got, err := FromSeconds(0.1 * 1e-6); got != 100*Nanosecond || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPacerCarriesTheRemainder(t *testing.T) {
	pacer, total := Pacer{Rate: 3e6}, Time(0)
	for range 3_000_000 {
		total += pacer.Next(1)
	}
	if total != Second {
		t.Errorf("three million bytes at 3 MB/s took %d ps", total)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"10us", "1e", "1e+", "bit/s", "1bitbit", ".5Gbps", "1e400"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if value, _, err := Parse(text); err == nil && (math.IsNaN(value) || math.IsInf(value, 0)) {
			t.Errorf("Parse(%q) = %v", text, value)
		}
	})
}
