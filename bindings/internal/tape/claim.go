package tape

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// withdrawnSuffix names the file that keeps what is cut off one that was appended to.
const withdrawnSuffix = ".withdrawn"

// A claim lasts for as long as nothing but this session's runs has changed a file. Only then may a run that
// has been rewound take anything out of it.
type claim struct {
	// left is the file as the last of them left it. It is nil while that has it open, or if another has written meanwhile.
	left fs.FileInfo
	// tail is nil unless the file was last opened to append.
	tail *tail
}

// A tail is the end of a file, to which the runs have added by opening it to append. A run that has been
// rewound cuts off the withdrawn part when it next does that, so that a log has each line once.
type tail struct{ from int64 }

func (c *claim) holds(now fs.FileInfo) bool {
	return c != nil && c.left != nil && sameContent(now, c.left)
}

// claimToWrite comes before a file is opened for writing.
func (s files) claimToWrite(name string, flags int) *claim {
	claims, key := s.tape.reel.claims, filepath.Clean(name)
	c := claims[key]
	now, err := s.real.Stat(name)
	switch {
	case c == nil, err == nil && flags&os.O_TRUNC == 0 && !c.holds(now):
		c = &claim{}
	case err != nil, flags&os.O_APPEND == 0:
		c.tail = nil
	case c.tail != nil:
		if size := max(s.tape.reached[c.tail], c.tail.from); size < now.Size() && !s.cut(name, size) {
			c.tail = nil
		}
	}
	if flags&os.O_APPEND != 0 && c.tail == nil {
		if c.tail = (&tail{}); err == nil {
			c.tail.from = now.Size()
		}
	}
	claims[key], c.left = c, nil
	return c
}

// cut moves the end of a file to another beside it, since to append is to promise that nothing is lost.
func (s files) cut(name string, size int64) (done bool) {
	aside := name + withdrawnSuffix
	move := func() (err error) {
		from, err := s.real.OpenFile(name, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, from.Close()) }()
		info, err := from.Stat()
		if err != nil || info.Size() <= size {
			return err
		}
		to, err := s.real.OpenFile(aside, os.O_WRONLY|os.O_CREATE|os.O_APPEND, info.Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(to, io.NewSectionReader(from, size, info.Size()-size))
		if err = errors.Join(err, to.Close()); err != nil {
			return err
		}
		s.tape.Note("what the withdrawn run added to %s has been moved to %s", name, aside)
		return from.Truncate(size)
	}
	err := move()
	if err != nil {
		s.tape.Note("%s keeps what the withdrawn run added to it: %v", name, err)
	}
	return err == nil
}

// setAside renames a file, if there is one, that a run is about to replace.
func (s files) setAside(name string) error {
	exists := func(name string) bool {
		_, err := s.real.Stat(name)
		return err == nil
	}
	if !exists(name) {
		return nil
	}
	aside := name + ".changed"
	for n := 2; exists(aside); n++ {
		aside = fmt.Sprint(name, ".changed", n)
	}
	err := s.real.Rename(name, aside)
	if err == nil {
		s.tape.Note("%s has changed since the moment that the run was rewound to, so it has been moved to %s", name, aside)
	}
	return err
}

func sameContent(a, b fs.FileInfo) bool {
	return a.Mode().IsRegular() && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
