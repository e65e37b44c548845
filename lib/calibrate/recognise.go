package calibrate

import (
	"math"
	"slices"

	"weft/machine/loggp"
)

// takeNamedLibrary takes the library from the options, or from a file's heading.
func (c *calibration) takeNamedLibrary(tables []Table) {
	c.Profile.Software.Library = c.Library
	if c.Library == "" && (c.crowded || len(c.collectives) > 0) && slices.ContainsFunc(tables, func(t Table) bool { return t.onCray }) {
		c.Profile.Software.Library = "cray"
		c.note("the collectives are taken to be those of Cray MPICH, since a file names a Cray's kernel; --library names another")
	}
}

// recogniseLibrary fits the collectives within a node with each library's algorithms, whose changes with size leave their mark on the times.
// MPICH is the default. Open MPI must explain the times closely as well as better, since MPICH's shared memory may follow neither.
func (c *calibration) recogniseLibrary() error {
	const clearly, closely = 1.25, 0.1
	library := &c.Profile.Software.Library
	if *library != "" {
		return nil
	}
	mpich, openMPI := c.Profile, c.Profile
	mpich.Software.Library, openMPI.Software.Library = "mpich", "openmpi"
	samples, err := c.quickSamples(mpich)
	if err != nil {
		return err
	}
	others, err := c.quickSamples(openMPI)
	if err != nil {
		return err
	}
	if samples = slices.DeleteFunc(samples, func(s sample) bool { return !slices.Contains(others, s) }); len(samples) == 0 {
		c.leftOpen("the MPI library: jobs follow mpich unless they name another. Give --library.")
		return nil
	}
	var errors [2]float64
	for i, profile := range []loggp.Profile{mpich, openMPI} {
		if errors[i], err = meanError(profile, samples); err != nil {
			return err
		}
	}
	if *library = "mpich"; errors[1] < closely && errors[1]*clearly < errors[0] {
		*library = "openmpi"
	}
	c.leftOpen("the MPI library: it is taken to be %s. As messages, the algorithms of mpich miss the collectives within a node by %.0f%% on average, "+
		"and those of openmpi by %.0f%%. Give --library.", *library, 100*errors[0], 100*errors[1])
	return nil
}

// meanError is what is left after a fit to the samples.
func meanError(profile loggp.Profile, samples []sample) (mean float64, err error) {
	costs, _, err := fitNode(profile, samples)
	if err != nil {
		return 0, err
	}
	errors, err := errorsOn(costs.on(profile), samples)
	for _, e := range errors {
		mean += math.Abs(e) / float64(len(errors))
	}
	return mean, err
}
