package daq

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// draws gives so many messages' sizes, by source.
func draws(sizes Sizes, sources, events, messages int) [][]float64 {
	random, drawn := rand.New(rand.NewPCG(1, uint64(events))), make([][]float64, sources)
	for range messages {
		into := make([]float64, sources)
		sizes(random, events, into)
		for source, size := range into {
			drawn[source] = append(drawn[source], size)
		}
	}
	return drawn
}

func TestAMessageIsDistributedAsTheSumOfItsEvents(t *testing.T) {
	var even []bin
	for size := range 200 {
		even = append(even, bin{float64(size), 1})
	}
	const events, messages = 300, 3000
	for name, sizes := range map[string]Sizes{
		"gamma":            GammaSizes([]float64{500}, 2),
		"even":             sampleSizes([]*sample{newSample(even)}),
		"with rare giants": sampleSizes([]*sample{newSample(append(slices.Clone(even), bin{50_000, 0.3}))}),
		"whole events":     eventSizes([][]float64{{10}, {47}, {901}}),
	} {
		singles, sums := draws(sizes, 1, 1, events*messages)[0], make([]float64, messages)
		for i, size := range singles {
			sums[i/events] += size
		}
		whole := draws(sizes, 1, events, messages)[0]
		slices.Sort(sums)
		slices.Sort(whole)
		const oneInAThousand = 0.05 // for two samples of this size
		if distance := stat.KolmogorovSmirnov(sums, nil, whole, nil); distance > oneInAThousand {
			t.Errorf("%s: the distributions are %.3f apart", name, distance)
		}
	}
}

func TestEveryLayoutOfAFileGivesEachSourceItsSizes(t *testing.T) {
	for _, c := range []struct {
		text string
		want [2]float64
		note string
	}{
		{"bytes\n100\n300\n", [2]float64{200, 200}, ""},
		{"Run 7\nFragment size (kB);count\n0,1;3\n0,5;1\n", [2]float64{200, 200}, ""},
		{"size\n1 KiB\n976\n", [2]float64{1000, 1000}, ""},
		{"event,node,size_bytes\n1,ru-b,50\n1,ru-a,10\n2,ru-a,30\n", [2]float64{20, 50}, `column "event" is not used`},
		{"source,bytes\n10,7\n9,3\n", [2]float64{3, 7}, ""},
		{"source,bytes\nvelo,7\nmuon,3\n", [2]float64{7, 3}, `in order: "velo" is ru-a`},
		{"source,bytes\nru-a,7\nru-c,1\nru-b,3\n", [2]float64{7, 3}, `f.csv:3: "ru-c" is not a source`},
		{"RU-B (KiB),RU-A\n1,10\n3,30\n", [2]float64{20, 2048}, ""},
		{"ru-a,ru-b,Remarks\n1,10,fine\n3,30,\n", [2]float64{2, 20}, `column "Remarks" is not used`},
		{"time_us,velo,muon\n1,10,1\n2,30,3\n", [2]float64{20, 2}, `in order: "velo" is ru-a`},
	} {
		sizes, notes, err := ReadSizes("f.csv", c.text, 0, []string{"ru-a", "ru-b mlx5_0"})
		if all := strings.Join(notes, "\n"); err != nil || !strings.Contains(all, c.note) || c.note == "" && all != "" {
			t.Errorf("%q: %v, with the notes %q", c.text, err, notes)
			continue
		}
		for source, drawn := range draws(sizes, 2, 1000, 50) {
			near(t, c.text, stat.Mean(drawn, nil)/1000, c.want[source], 0.02)
		}
	}
}

func TestTheDecimalMarkSettlesADoubt(t *testing.T) {
	for mark, want := range map[byte]float64{'.': 1500, ',': 1_500_000} {
		sizes, _, err := ReadSizes("f.csv", "size_kb;count\n1.500;1\n", mark, []string{"a"})
		if err != nil {
			t.Fatal(err)
		}
		near(t, string(mark), draws(sizes, 1, 1, 1)[0][0], want, 0)
	}
}

func TestOnlyAColumnForEachSourceKeepsEventsWhole(t *testing.T) {
	for text, want := range map[string]float64{"a,b\n1,10\n5,50\n": 1, "source,bytes\na,1\nb,10\na,5\nb,50\n": 0} {
		sizes, _, err := ReadSizes("f.csv", text, 0, []string{"a", "b"})
		if err != nil {
			t.Fatal(err)
		}
		drawn := draws(sizes, 2, 50, 1000)
		near(t, text, 1+stat.Correlation(drawn[0], drawn[1], nil), 1+want, 0.1)
	}
}

func TestABadFileIsRefusedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "f.csv: the file is empty",
		"bytes\n":                        "f.csv has no rows",
		"bytes\n1\n-2\n":                 `f.csv:3: column 1 (bytes): "-2" is below`,
		"bytes\n1 kB\n2 ms\n":            `f.csv:3: column 1 (bytes): "2 ms" is not a size`,
		"size\nkB\n2\n":                  "f.csv:2: column 1 (size)",
		"100\n200\n":                     "no heading names the sizes",
		"size_words\n1\n":                "a unit that is not",
		"source,kilos\na,1\n":            "no heading names the sizes",
		"source,bytes\nru-a,1\nru-x,1\n": `f.csv:3: no source is called "ru-x"; did you mean "ru-b"?`,
		"source,bytes\nru-a,1\n":         "no sizes for the source ru-b",
		"bytes,count\n1,0\n":             "f.csv:2: the column count is 0",
		"x,y,z\n1,2,3\n":                 "has sizes for 3 sources",
		"ru-a,ru-b\n1,2\n3,\n":           "f.csv:3: column 2 (ru_b): the cell is empty",
	} {
		if _, _, err := ReadSizes("f.csv", text, 0, []string{"ru-a", "ru-b"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
