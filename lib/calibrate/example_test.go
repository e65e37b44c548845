package calibrate_test

import (
	"fmt"

	"weft/lib/calibrate"
)

func Example() {
	tables, _ := calibrate.Read("times.csv", []byte("bytes,latency_us\n0,2\n1000,3\n2000,4\n8000,10\n"))
	result, _ := calibrate.Fit(tables, calibrate.DefaultSegments)
	fmt.Println(result.Profile.Segments[0].Latency, result.Profile.Segments[0].Bandwidth)
	// Output: 2 us 1 GB/s
}
