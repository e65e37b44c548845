package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/spf13/afero"

	"weft/machine/units"
)

// A worker reads a Job and then Runs from its standard input, as JSON, and answers each Run with a reply.
type reply struct {
	Record     *Record `json:"record"`
	OtherBuild bool    `json:"other_build"`
}

// Build is a fingerprint of the running executable.
func Build() (string, error) {
	name, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // nothing was written
	hash := xxhash.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%016x", hash.Sum64()), err
}

// Serve is a worker process. It calls execute for each run, with the files that the run may use.
// It returns as soon as its input ends, even in the middle of a run, so that no worker outlives its sweep.
func Serve(fsys afero.Fs, in io.Reader, out io.Writer, execute func(Job, Run, afero.Fs) Record) error {
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	var job Job
	if err := requests.Decode(&job); err != nil {
		return err
	}
	build, err := Build()
	if err != nil {
		return err
	}
	for {
		var run Run
		if err := requests.Decode(&run); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			answer := reply{OtherBuild: build != job.Build}
			if !answer.OtherBuild {
				files, start := newRunFS(fsys), time.Now()
				record := execute(job, run, files)
				record.Run, record.Seconds, answer.Record = run, time.Since(start).Round(time.Microsecond).Seconds(), &record
				files.describe(&record)
			}
			_ = replies.Encode(answer) // it fails only if the sweep has gone, and then the input ends
		}()
	}
}

// timeoutGrace is how long a worker has to report a timeout by itself.
const timeoutGrace = 5 * time.Second

// worker is the sweep's end of a worker process.
type worker struct {
	process  *exec.Cmd
	requests *json.Encoder
	replies  *json.Decoder
	stderr   firstBytes
}

// firstBytes keeps the start of what is written, which is where a crash gives its cause.
type firstBytes struct{ data []byte }

func (f *firstBytes) Write(p []byte) (int, error) {
	f.data = append(f.data, p[:min(len(p), 1024-len(f.data))]...)
	return len(p), nil
}

func startWorker(process *exec.Cmd, job Job) (*worker, error) {
	w := &worker{process: process}
	process.Stderr = &w.stderr
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	w.requests, w.replies = json.NewEncoder(in), json.NewDecoder(out)
	_ = w.requests.Encode(job) // a worker that has already died fails its first run
	return w, nil
}

// execute does one run. Unless its outcome is final, the worker has been stopped.
func (w *worker) execute(job Job, run Run) (*Record, error) {
	overdue := func() bool { return false }
	if seconds, err := units.ParseAs(job.Timeout, units.OfTime); err == nil {
		timer := time.AfterFunc(time.Duration(seconds*float64(time.Second))+timeoutGrace, w.kill)
		defer timer.Stop()
		overdue = func() bool { return !timer.Stop() }
	}
	var answer reply
	err := w.requests.Encode(run)
	if err == nil {
		err = w.replies.Decode(&answer)
	}
	switch {
	case answer.OtherBuild:
		return nil, refuse("the weft executable was replaced during the sweep; finish the sweep with the build that began it")
	case err == nil && answer.Record != nil:
		if !answer.Record.Outcome.final() {
			w.stop()
		}
		return answer.Record, nil
	case overdue():
		w.stop()
		return &Record{Run: run, Outcome: Timeout, Message: "limit reached: --timeout " + job.Timeout}, nil
	}
	return w.lost(run), nil
}

// lost is the record of a run whose worker died.
func (w *worker) lost(run Run) *Record {
	w.stop()
	record := &Record{Run: run, Outcome: Killed, Message: "the worker ended: " + w.process.ProcessState.String()}
	said := string(w.stderr.data)
	if strings.Contains(said, "out of memory") || strings.Contains(said, "cannot allocate memory") {
		record.Outcome = Memory
	}
	if first, _, _ := strings.Cut(said, "\n"); first != "" {
		record.Message += ": " + first
	}
	return record
}

func (w *worker) kill() { _ = w.process.Process.Kill() } // it may have ended already

func (w *worker) stop() {
	w.kill()
	_ = w.process.Wait() // ProcessState says how it ended
}
