package bindings

import (
	"io"

	"weft/bindings/internal/livescript"
	"weft/machine/sim"
)

// goLive makes the session one process of a job, and puts the job between the script and the outside.
// It returns where notes go.
func (s *Session) goLive(config *Config) (notes io.Writer) {
	s.job = livescript.New(config.Live)
	notes = s.job.Notes(config.Stderr)
	config.FS, config.Stdin = s.job.Files(config.FS), s.job.Reader(config.Stdin)
	config.Stdout, config.Stderr = s.job.Writer(config.Stdout), s.job.Writer(config.Stderr)
	return notes
}

// mathRandom is the stream behind math.random.
func (s *Session) mathRandom() *sim.Stream {
	stream := s.world.Random(s.mathStream)
	if s.job != nil {
		s.job.Drawing(stream)
	}
	return stream
}

// Nodes is the size of the machine at which Config.CountNodes ended the script, or 0 if it made none.
func (s *Session) Nodes() int { return s.rehearsal.Nodes }

// Verdict is how a live run ended, in all the script's processes together.
type Verdict struct {
	// Speaks is set in the one process that should report the results and the error.
	Speaks bool
	// Text describes the error. It is empty if there was none, or if the script called os.exit.
	Text string
	// Code is the exit code.
	Code int
	// Died says that the error is the death of a process.
	Died bool
}

// Finish follows Run in a session with Config.Live, and takes its error. It waits until the job's other processes have
// ended too, and adds their rows to the results. ExitCode gives the code for an error. Close the job afterwards.
func (s *Session) Finish(err error, exitCode func(error) int) Verdict {
	if s.job == nil {
		panic("bindings: Finish needs Config.Live")
	}
	verdict, left := s.job.End(err, exitCode, s.Undelivered)
	s.left = &left
	return Verdict(verdict)
}
