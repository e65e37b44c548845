package livescript

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

// output has the streams that a script writes to.
type output []*stream

// A stream passes on what the main script writes only in the first process. It keeps a node's
// unfinished line until its end, so that the lines of different nodes do not mix.
type stream struct {
	job        *Job
	to         io.Writer
	unfinished []byte
}

// Writer returns what a script should write to in place of one of the program's streams.
func (j *Job) Writer(to io.Writer) io.Writer {
	j.output = append(j.output, &stream{job: j, to: to})
	return j.output[len(j.output)-1]
}

func (s *stream) Write(p []byte) (int, error) {
	const longestHeld = 64 << 10
	if !s.job.Alone() {
		s.job.written.add(p)
		if s.flush(); !s.job.First() {
			return len(p), nil
		}
		return s.to.Write(p)
	}
	s.unfinished = append(s.unfinished, p...)
	end := bytes.LastIndexByte(s.unfinished, '\n') + 1
	if len(s.unfinished)-end > longestHeld {
		end = len(s.unfinished)
	}
	return len(p), s.pass(end)
}

func (s *stream) pass(n int) (err error) {
	if n > 0 {
		_, err = s.to.Write(s.unfinished[:n])
		s.unfinished = append(s.unfinished[:0], s.unfinished[n:]...)
	}
	return err
}

func (s *stream) flush() { _ = s.pass(len(s.unfinished)) } // the program reports a stream that has failed

func (o output) flush() {
	for _, s := range o {
		s.flush()
	}
}

// Notes returns where notes should go. Only the first process writes them, so that each appears once.
func (j *Job) Notes(to io.Writer) io.Writer { return noteKeeper{j, to} }

type noteKeeper struct {
	*Job
	to io.Writer
}

func (k noteKeeper) Write(line []byte) (int, error) {
	if k.First() {
		return k.to.Write(line)
	}
	k.news.Notes = append(k.news.Notes, strings.TrimSuffix(strings.TrimPrefix(string(line), "weft: note: "), "\n"))
	return len(line), nil
}

// Reader returns the main script's standard input, which the first process reads for all.
func (j *Job) Reader(from io.Reader) io.Reader { return input{j, from, "standard input", 0} }

type input struct {
	*Job
	from   io.Reader
	name   string
	reader int // its place in the group
}

func (in input) Read(p []byte) (int, error) {
	if !in.inMain() {
		return 0, errors.New("in a live run only the main script can read " + in.name)
	}
	text, err := in.once("a read of "+in.name, func() (string, error) {
		if in.first != in.reader {
			return "", errors.New("the process that was reading it has died")
		}
		n, err := io.ReadAtLeast(in.from, p, 1)
		return string(p[:n]), err
	})
	return copy(p, text), err
}
