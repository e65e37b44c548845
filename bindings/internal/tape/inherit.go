package tape

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/afero"
)

// A file that was open at the moment of a rewind is inherited. Nothing happens to it until the run goes on and uses it.
// Then one that is read goes on as it was, and one that is written first loses what the withdrawn run wrote to it.

var errChanged = errors.New("it has changed since the moment that the run was rewound to")

// recall gives what an earlier run read at an offset, if the file can no longer give it.
func (f *file) recall(at int64) (text string, recalled bool, err error) {
	if f.handle != nil || f.closed || f.writable() || f.unchanged() {
		return "", false, nil
	}
	text, recalled = f.seen[at]
	if !recalled {
		for start, piece := range f.seen {
			if start < at && at < start+int64(len(piece)) {
				text, recalled = piece[at-start:], true
			}
		}
	}
	if recalled && f.regular() {
		f.tape.Note("%s has changed since it was opened; the run goes on reading what it held then", f.name)
	}
	if text == "" {
		err = io.EOF
	}
	return text, recalled, err
}

func (f *file) unchanged() bool {
	now, err := f.real.Stat(f.name)
	return err == nil && sameContent(now, f.info)
}

// attach opens an inherited file, as it should be at this point of the run.
func (f *file) attach() (err error) {
	switch {
	case f.handle != nil:
		return nil
	case f.closed:
		return fs.ErrClosed
	}
	flags, mend := f.flags&^(os.O_TRUNC|os.O_EXCL), func(afero.File) error { return nil }
	// A file that cannot be written on must not stay under its name either, since the interpreter would remove it as incomplete.
	if f.regular() && f.flags&os.O_TRUNC != 0 && (!f.stillOurs() || f.content == nil && !f.onlyGrew()) {
		if err := f.setAside(f.name); err != nil {
			return err
		}
	}
	switch {
	case !f.regular():
		if f.writable() {
			flags |= os.O_APPEND
		}
	case !f.writable() && f.unchanged():
	case f.appending() && f.onlyGrew():
		f.scattered = !f.cut(f.name, f.size)
	case f.appending():
		f.tape.Note("%s has changed again, so it keeps what the withdrawn run added to it", f.name)
		f.scattered = true
	case f.content != nil && f.stillOurs():
		flags, mend = flags|os.O_CREATE|os.O_TRUNC, func(handle afero.File) error {
			_, err := handle.Write(f.content)
			return err
		}
	case f.writable() && f.stillOurs() && f.onlyGrew():
		mend = func(handle afero.File) error { return handle.Truncate(f.size) }
	default:
		f.tape.Note("the run cannot go on with %s: %v", f.name, errChanged)
		return &fs.PathError{Op: "open", Path: f.name, Err: errChanged}
	}
	handle, err := f.open(f.name, flags, f.mode)
	if err != nil {
		return err
	}
	if err = mend(handle); err == nil && f.regular() {
		_, err = handle.Seek(f.at, io.SeekStart)
	}
	if err != nil {
		return errors.Join(err, handle.Close())
	}
	if f.handle, f.content, f.end = handle, nil, f.size; f.claim != nil {
		f.claim.left, f.claim.tail = nil, f.tail
	}
	return nil
}

// stillOurs reports whether writing the file anew would lose nothing but what the session's runs have written.
func (f *file) stillOurs() bool {
	now, err := f.real.Stat(f.name)
	return err != nil || now.Size() == 0 || f.claim.holds(now)
}

// onlyGrew reports whether the file holds what this run has written, and after that only what the withdrawn run did.
func (f *file) onlyGrew() bool {
	handle, err := f.real.Open(f.name)
	if err != nil {
		return false
	}
	defer func() { _ = handle.Close() }() // nothing was written
	if now, err := handle.Stat(); err != nil || f.scattered || now.Size() != f.end || f.end < f.size {
		return false
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, io.NewSectionReader(handle, f.info.Size(), f.size-f.info.Size()))
	return err == nil && sum.Sum32() == f.sum
}
