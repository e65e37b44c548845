package livescript

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"github.com/spf13/afero"
	"github.com/spf13/afero/mem"

	"weft/bindings/internal/api"
	"weft/machine/fabric"
)

// An outcome is how something that only the first process did went.
type outcome struct {
	Text, Error string
	Errno       int
	End         bool
}

// once has the first process do something for every main script, when all have come to it, and gives all its outcome.
// A process on no node cannot wait for the others, which then take it that all went well.
func (j *Job) once(what string, do func() (string, error)) (text string, err error) {
	if !j.inMain() {
		if j.First() {
			return do()
		}
		return "", nil
	}
	var told outcome
	failure := j.runtime.Block(func() {
		defer j.returning()
		j.meetQuietly(what, word{})
		doer := j.first
		if j.First() {
			text, err = do()
			told = outcomeOf(text, err)
		}
		theirs := j.meetQuietly(what, word{Value: string(j.encode(told))})[doer]
		if theirs.dead {
			j.must(fmt.Errorf("the process of %s died during %s", j.nameOf(j.group[doer]), what))
		}
		j.must(j.decode(fabric.Encoded(theirs.Value), &told))
	})
	switch {
	case failure != nil:
		j.interrupt(failure)
		return "", failure
	case j.First():
		return text, err
	}
	return told.Text, told.err()
}

func outcomeOf(text string, err error) outcome {
	o := outcome{Text: text, End: errors.Is(err, io.EOF)}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		o.Errno = int(errno)
	} else if err != nil {
		o.Error = err.Error()
	}
	return o
}

func (o outcome) err() error {
	switch {
	case o.End:
		return io.EOF
	case o.Errno != 0:
		return syscall.Errno(o.Errno)
	case o.Error != "":
		return errors.New(o.Error)
	}
	return nil
}

// Files returns the script's file system. What a node writes is written, and what the main script writes is written once.
func (j *Job) Files(real afero.Fs) afero.Fs { return &files{Fs: real, job: j} }

// files changes only what a script can call: its other methods would act in every process.
type files struct {
	afero.Fs
	job *Job
	// writing counts the files that the main script has open for writing.
	writing int
}

// change has the file's name in the step, so that main scripts which mean different files get an error.
func (f *files) change(what string, do func() error) error {
	if f.job.Alone() || f.job.failure != nil && f.job.First() { // after a failure, an incomplete file is still removed
		return do()
	}
	_, err := f.job.once(what, func() (string, error) { return "", do() })
	return err
}

func (f *files) Remove(name string) error {
	return f.change("the removal of "+name, func() error { return f.Fs.Remove(name) })
}

func (f *files) Rename(from, to string) error {
	return f.change("the renaming of "+from+" to "+to, func() error { return f.Fs.Rename(from, to) })
}

func (f *files) Create(name string) (afero.File, error) {
	return f.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (f *files) Open(name string) (afero.File, error) { return f.OpenFile(name, os.O_RDONLY, 0) }

// catchUp lets the first process write all that it should have, before a file that may be among those is read.
func (f *files) catchUp() error {
	if f.writing == 0 || !f.job.inMain() {
		return nil
	}
	return f.change("the reading of a file", func() error { return nil })
}

func (f *files) OpenFile(name string, flags int, mode fs.FileMode) (afero.File, error) {
	if f.job.Alone() || flags == os.O_RDONLY && !f.isStream(name) {
		if err := f.catchUp(); err != nil {
			return nil, err
		}
		return f.Fs.OpenFile(name, flags, mode)
	}
	var file afero.File
	start, err := f.job.once("the opening of "+name, func() (_ string, err error) {
		if file, err = f.Fs.OpenFile(name, flags, mode); err != nil {
			return "", err
		}
		return f.startOf(name, flags)
	})
	if err != nil {
		return nil, err
	}
	if file == nil {
		file = copyOf(name, flags, start)
	}
	if flags == os.O_RDONLY {
		return streamFile{file, input{f.job, file, name, f.job.first}}, nil
	}
	if f.job.inMain() {
		f.writing++
		return &mainFile{File: file, files: f, writer: f.job.first}, nil
	}
	return file, nil
}

// isStream reports whether each process that read a file would get different bytes, as from a pipe or a device.
func (f *files) isStream(name string) bool {
	info, err := f.Stat(name)
	return name == "/dev/stdin" || name == "/dev/fd/0" || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// streamFile is one that the first process reads for all.
type streamFile struct {
	afero.File
	shared input
}

func (s streamFile) Read(p []byte) (int, error) { return s.shared.Read(p) }

func (streamFile) Seek(int64, int) (int64, error) { return 0, syscall.ESPIPE }

// startOf is what the others' copies start with: the content of a file for update, or the size of one that is only written.
func (f *files) startOf(name string, flags int) (string, error) {
	info, err := f.Stat(name)
	switch {
	case err != nil || !info.Mode().IsRegular() || flags == os.O_RDONLY:
		return "", err
	case flags&os.O_WRONLY != 0:
		return strconv.FormatInt(info.Size(), 10), nil
	}
	content, err := afero.ReadFile(f.Fs, name)
	return string(content), err
}

func copyOf(name string, flags int, start string) afero.File {
	copied := mem.NewFileHandle(mem.CreateFile(name))
	if flags&os.O_WRONLY != 0 {
		size, _ := strconv.ParseInt(start, 10, 64) // a pipe or a device has none
		return &sizeOnly{File: copied, size: size}
	}
	_, _ = copied.WriteString(start) // it is in memory
	_, _ = copied.Seek(0, io.SeekStart)
	return copied
}

// sizeOnly stands for a file that cannot be read, so it keeps none of what is written.
type sizeOnly struct {
	afero.File
	size, at int64
}

func (s *sizeOnly) Write(p []byte) (int, error) {
	s.at += int64(len(p))
	s.size = max(s.size, s.at)
	return len(p), nil
}

func (s *sizeOnly) Seek(offset int64, whence int) (int64, error) {
	to := offset + [...]int64{io.SeekStart: 0, io.SeekCurrent: s.at, io.SeekEnd: s.size}[whence]
	if to < 0 {
		return 0, syscall.EINVAL
	}
	s.at = to
	return to, nil
}

// mainFile is the real file in the first process, and a copy in memory in the others.
type mainFile struct {
	afero.File
	files  *files
	writer int // its place in the group
	closed bool
}

// Write ends the run if it fails, since the other main scripts have gone on as if it had not.
func (m *mainFile) Write(p []byte) (int, error) {
	j := m.files.job
	j.written.add(p)
	n, err := m.File.Write(p)
	if err != nil && !j.ended && len(j.group) > 1 {
		j.failure = cmp.Or(j.failure, fmt.Errorf("the main script cannot write a file: %w", err))
		j.interrupt(api.Fatal{Err: j.failure})
	}
	return n, err
}

func (m *mainFile) WriteString(text string) (int, error) { return m.Write([]byte(text)) }

// Close makes the others wait until the file is whole, since they may read it next.
func (m *mainFile) Close() error {
	if m.closed {
		return fs.ErrClosed
	}
	m.closed = true
	m.files.writing--
	return m.files.change("the closing of a file", func() error {
		if m.files.job.first != m.writer {
			return errors.New("the process that was writing it has died")
		}
		return m.File.Close()
	})
}
