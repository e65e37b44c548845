package loggp

import (
	"strings"
	"testing"

	"github.com/spf13/afero"
)

// versionOne must load for as long as weft exists.
const versionOne = `{"format": "weft-loggp-profile", "version": 1, "name": "mine", "segments": [
 {"from_bytes": 0, "latency_us": 1.5, "send_overhead_us": 0.1, "recv_overhead_us": 0.2, "gap_us": 0.3, "bandwidth_mb_per_s": 500},
 {"from_bytes": 4096, "latency_us": 4, "bandwidth_mb_per_s": 9000, "stream_bandwidth_mb_per_s": 12000}]}`

func load(text string) (Profile, error) {
	fs := afero.NewMemMapFs()
	_ = afero.WriteFile(fs, "p.json", []byte(text), 0o644)
	return LoadProfile(fs, "p.json")
}

func TestVersionOneLoads(t *testing.T) {
	p, err := load("\ufeff" + strings.ReplaceAll(versionOne, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := *p.Segment(4095), (Segment{0, 1_500_000, 100_000, 200_000, 300_000, 500e6, 0}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := *p.Segment(4096), (Segment{4096, 4_000_000, 0, 0, 0, 9e9, 12e9}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{`"version": 1`, `"version": 2, "new": 1`, "version 2"},
		{`weft-loggp-profile`, `other`, "not a profile file"},
		{`"gap_us"`, `"gap"`, `unknown field "gap"`},
		{`1.5`, `"fast"`, "line 2"},
		{`1.5`, `-1`, "segment 1: latency_us: a time cannot be negative"},
		{`1.5`, `null`, "latency_us is missing"},
		{`4096`, `4096.5`, "from_bytes must be a whole number"},
		{`4096`, `0.0`, "segment 2"},
		{`9000`, `0`, "segment 2: bandwidth"},
		{`12000}]}`, `12`, "line 3"},
	} {
		if _, err := load(strings.Replace(versionOne, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) || !strings.HasPrefix(err.Error(), "p.json: ") {
			t.Errorf("with %s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func FuzzProfile(f *testing.F) {
	f.Add([]byte(versionOne))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := decodeProfile(text)
		if err != nil {
			return
		}
		saved, err := p.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := decodeProfile(saved); err != nil || len(again.Segments) != len(p.Segments) {
			t.Fatalf("%s does not load again: %v", saved, err)
		}
	})
}
