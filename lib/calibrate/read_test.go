package calibrate

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

const (
	osuLatency = "# OSU MPI Latency Test v5.8\n# Size          Latency (us)\n8      2.00\n1000   4.00\n64000 32.00\n"
	osuSeven   = "\n# OSU MPI-CUDA Latency Test v7.4\n# Datatype: MPI_CHAR.\n# Size   Avg Latency(us)  Validation\n8 2.00 Pass\n1000 4.00 Pass\n64000 32.00 Pass\n"
	osuRate    = "# OSU MPI Bandwidth Test v5.8\n# Size      Bandwidth (MB/s)\n8 4.00\n1000 250.00\n64000 2000.00\n"
	allreduce  = "# OSU MPI Allreduce Latency Test v5.8\n# Size       Avg Latency(us)\n8 90.00\n16 91.00\n"
	imb        = "#-----\n# Benchmarking PingPong \n# #processes = 2 \n#-----\n   #bytes #repetitions t[usec] Mbytes/sec\n 8 1000 2.00 4.00\n 1000 1000 4.00 250.00\n 64000 640 32.00 2000.00\n"
	imbPing    = "# Benchmarking PingPing\n #bytes #repetitions t[usec] Mbytes/sec\n 8 1000 9.00 1.00\n"
	netpipe    = "    8 30.517578 0.00000200\n 1000 1907.348633 0.00000400\n64000 15258.789062 0.00003200\n"
	plainCSV   = "bytes,latency_us\n8,2\n1000,4\n64000,32\n"
)

func prefixed(prefix, text string) string {
	return regexp.MustCompile(`(?m)^`).ReplaceAllString(text, prefix)
}

func wide(text string) string {
	out := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

// sameTimes all hold 2, 4 and 32 us.
func sameTimes() []string {
	return []string{
		osuLatency, strings.TrimSpace(osuLatency), osuSeven, osuRate, imb, netpipe, plainCSV,
		allreduce + osuLatency + allreduce, imbPing + imb + imbPing,
		"Job 12 started\n" + strings.Replace(osuLatency, "1000", "3 more processes have sent help message\n[n1:42] warning\n1000", 1) + "{\"status\": 0}\n17 tasks\n",
		prefixed(" 0: ", osuLatency), prefixed("[1,0]<stdout>:", osuLatency), prefixed("[0] ", imb), prefixed("2024-08-31T08:08:36.124Z ", osuLatency),
		strings.ReplaceAll(osuLatency, "\n", "\r\n"), "\ufeff" + osuLatency, wide(osuLatency), wide(plainCSV), strings.ReplaceAll(imb, ".00", ",00"),
		"  0: 8 bytes 3000 times --> 30.52 Mbps in 2.00 usec\n  1: 1000 bytes 99 times --> 1907.35 Mbps in 4.00 usec\n  2: 64000 bytes 9 times --> 15258.79 Mbps in 32.00 usec\n",
		"8 0.032 0.030 0.033 2.00\n1000 2.000 1.900 2.100 4.00\n64000 16.000 15.000 17.000 32.00\n",
		"My cluster\n\nSize;Latency (us);Note\n8;2,0;a\n1000;4,0;\n64000;32,0;\n", "bytes\tmb_per_s\n8\t4\n1000\t250\n64000\t2000\n",
	}
}

func TestEveryFormGivesTheSameTimes(t *testing.T) {
	for _, text := range sameTimes() {
		tables, err := Read("job.out", []byte(text))
		if err != nil || len(tables) != 1 {
			t.Errorf("%q: %d tables, %v", text, len(tables), err)
			continue
		}
		if got := fmt.Sprintf("%.6g", tables[0].points); got != "[{8 2e-06} {1000 4e-06} {64000 3.2e-05}]" {
			t.Errorf("%q: got %s", text, got)
		}
		if stream := strings.Contains(text, "Bandwidth") || strings.Contains(text, "mb_per_s"); stream != (tables[0].Kind == Stream) {
			t.Errorf("%q was read as a %v", text, tables[0].Kind)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "empty",
		"Segmentation fault\n":   "no measurements in a known form",
		allreduce:                "results of OSU MPI Allreduce Latency",
		osuLatency[:57]:          "did the job fail",
		"bytes,seconds\n8,2\n":   "latency_us or mb_per_s",
		osuRate + "128000 21":    "job.out:6: the file ends in the middle",
		plainCSV + "9,fast\n":    "job.out:5: column 2",
		plainCSV + "9,-1\n":      "job.out:5: latency_us",
		osuRate + "128 -4.00\n":  "job.out:6: the measurement gives",
		osuRate + "1e30 4.00\n":  "job.out:6: the message size",
		osuRate + "128 4.00 5\n": "job.out:6: this row has 3 fields",
		strings.Replace(osuLatency, "4.00", "nan", 1): `job.out:4: "nan" is not a number`,
	} {
		if _, err := Read("job.out", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReadAndFit(f *testing.F) {
	for _, text := range sameTimes() {
		f.Add([]byte(text))
	}
	f.Add([]byte(osuLatency + osuRate))
	f.Fuzz(func(t *testing.T, data []byte) {
		tables, err := Read("fuzz", data)
		if err != nil {
			return
		}
		if result, err := Fit(tables, DefaultSegments); err == nil {
			if _, err := result.Profile.Encode(); err != nil {
				t.Fatal(err)
			}
		} else if !strings.Contains(err.Error(), "message sizes or more") && !strings.Contains(err.Error(), "106 days") {
			t.Fatal(err)
		}
	})
}
