package tape

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A tail is the end of a file that only this session's runs have added to, by opening it to append. A run that
// has been rewound cuts off the withdrawn part when it next does that, so that a log has each line once.
type tail struct {
	from int64
	// left is the file as the last of them left it.
	left fs.FileInfo
}

// ownTail comes before a file is opened for writing. It returns nil unless that is to append.
func (s files) ownTail(name string, flags int) (*tail, error) {
	tails, key := s.tape.reel.tails, filepath.Clean(name)
	known := tails[key]
	delete(tails, key)
	now, err := s.real.Stat(name)
	switch {
	case flags&os.O_APPEND == 0:
		return nil, nil
	case err != nil:
		known = &tail{}
	case known == nil || known.left == nil || !sameContent(now, known.left):
		known = &tail{from: now.Size()}
	case max(s.tape.reached[known], known.from) < now.Size():
		handle, err := s.real.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(handle.Truncate(max(s.tape.reached[known], known.from)), handle.Close()); err != nil {
			return nil, err
		}
	}
	tails[key], known.left = known, nil
	return known, nil
}

func sameContent(a, b fs.FileInfo) bool {
	return a.Mode().IsRegular() && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
