package tape

import (
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/afero"
)

// FS puts the tape in front of a file system.
func (t *Tape) FS(real afero.Fs) afero.Fs {
	if real == nil {
		real = afero.NewMemMapFs()
	}
	return files{t, real}
}

type files struct {
	tape *Tape
	real afero.Fs
}

func (s files) Name() string { return s.real.Name() }

func (s files) Open(name string) (afero.File, error) { return s.OpenFile(name, os.O_RDONLY, 0) }

func (s files) Create(name string) (afero.File, error) {
	return s.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (s files) OpenFile(name string, flags int, mode fs.FileMode) (afero.File, error) {
	if s.tape.Mode == Idle {
		return s.open(name, flags, mode)
	}
	f := &file{files: s}
	var err error
	f.opening, err = Ask(s.tape, fmt.Sprint("open ", flags, name), func() (*opening, error) {
		o := &opening{name: name, flags: flags, mode: mode}
		var err error
		if o.writable() && !streamName.MatchString(name) {
			o.claim = s.claimToWrite(name, flags)
			o.tail = o.claim.tail
		}
		if f.handle, err = s.open(name, flags, mode); err != nil {
			return nil, err
		}
		return s.describe(f.handle, o)
	})
	if err != nil {
		return nil, err
	}
	f.start()
	return f, nil
}

func (s files) open(name string, flags int, mode fs.FileMode) (afero.File, error) {
	if flags == os.O_RDONLY {
		return s.real.Open(name) // an overlay lists a folder whole only this way
	}
	return s.real.OpenFile(name, flags, mode)
}

func (s files) Stat(name string) (fs.FileInfo, error) {
	return Ask(s.tape, "stat "+name, func() (fs.FileInfo, error) { return freeze(s.real.Stat(name)) })
}

// frozen keeps what a file in memory would go on changing.
type frozen struct {
	fs.FileInfo
	size    int64
	changed time.Time
}

func (f frozen) Size() int64        { return f.size }
func (f frozen) ModTime() time.Time { return f.changed }

func freeze(info fs.FileInfo, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return frozen{info, info.Size(), info.ModTime()}, nil
}

func (s files) Mkdir(name string, mode fs.FileMode) error {
	return s.tape.Tell("mkdir "+name, func() error { return s.real.Mkdir(name, mode) })
}

func (s files) MkdirAll(name string, mode fs.FileMode) error {
	return s.tape.Tell("mkdir all "+name, func() error { return s.real.MkdirAll(name, mode) })
}

func (s files) Remove(name string) error {
	return s.tape.Tell("remove "+name, func() error { return s.real.Remove(name) })
}

func (s files) RemoveAll(name string) error {
	return s.tape.Tell("remove all "+name, func() error { return s.real.RemoveAll(name) })
}

func (s files) Rename(from, to string) error {
	return s.tape.Tell("rename "+from+"\x00"+to, func() error { return s.real.Rename(from, to) })
}

func (s files) Chmod(name string, mode fs.FileMode) error {
	return s.tape.Tell("chmod "+name, func() error { return s.real.Chmod(name, mode) })
}

func (s files) Chown(name string, user, group int) error {
	return s.tape.Tell("chown "+name, func() error { return s.real.Chown(name, user, group) })
}

func (s files) Chtimes(name string, read, changed time.Time) error {
	return s.tape.Tell("chtimes "+name, func() error { return s.real.Chtimes(name, read, changed) })
}
