package ops

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/spf13/afero"

	"weft/lib/files"
)

const (
	// allBuffers is what the buffers of all ranks may take together, within the bounds for each.
	allBuffers              = 32 << 20
	leastBuffer, mostBuffer = 512, 64 << 10
	// longestLine has room for two sizes for each of a million ranks.
	longestLine = 32 << 20
)

// Lines reads a text file line by line. It opens the file only to fill its buffer, so any number can be in use at once.
// It takes any kind of line end, and a byte-order mark. A file in UTF-16 is decoded whole.
type Lines struct {
	fsys   afero.Fs
	path   string
	buffer []byte
	unread []byte // the end of buffer
	offset int64  // in the file, of the byte after unread
	line   int
	size   int32 // of the buffer
	ended  bool  // unread is all that is left
	cut    bool
	// plain says that unread has no carriage return.
	plain bool
}

// NewLines starts at a file's first line, and does not open it yet. The more readers are in use at once, the smaller its buffer.
func NewLines(fsys afero.Fs, path string, readers int) *Lines {
	return &Lines{fsys: fsys, path: path, size: int32(min(max(allBuffers/max(readers, 1), leastBuffer), mostBuffer))}
}

// SharedLines is NewLines for one file that all the readers will Fork, and on which Offset and Skip work at once.
// If the whole file takes no more than their buffers would, they share one copy of it.
func SharedLines(fsys afero.Fs, path string, readers int) (*Lines, error) {
	l := NewLines(fsys, path, readers)
	if info, err := fsys.Stat(path); err == nil && info.Size() < min(int64(readers)*int64(l.size), math.MaxInt32) {
		l.size = max(l.size, int32(info.Size())+1)
	}
	return l, l.fill()
}

// Line is the number of the last line that Next returned, from 1.
func (l *Lines) Line() int { return l.line }

// Unended reports whether that line was the file's last and had no line end, as in a file that was cut.
func (l *Lines) Unended() bool { return l.cut }

// Errorf makes an error that begins with the file and that line.
func (l *Lines) Errorf(format string, args ...any) error {
	return Errorf(l.path, l.line, format, args...)
}

// Fork returns a second reader that goes on from the same place, for looking ahead.
func (l *Lines) Fork() *Lines {
	fork := *l
	fork.buffer = nil
	if !l.ended { // otherwise neither writes to the buffer again
		fork.unread, fork.offset = nil, l.offset-int64(len(l.unread))
	}
	return &fork
}

// Offset grows by the length of each line, its end included.
func (l *Lines) Offset() int64 { return l.offset - int64(len(l.unread)) }

// Skip passes over lines without reading them. Their length is a difference of Offsets.
func (l *Lines) Skip(lines int, length int64) {
	here := min(length, int64(len(l.unread)))
	l.unread, l.offset, l.line = l.unread[here:], l.offset+length-here, l.line+lines
}

// Next returns the next line without its end, or io.EOF. The bytes last until the next call.
func (l *Lines) Next() ([]byte, error) {
	for {
		if l.plain {
			if end := bytes.IndexByte(l.unread, '\n'); end >= 0 {
				return l.take(end, end+1), nil
			}
		}
		end, next := lineEnd(l.unread, l.ended)
		if end < 0 && l.ended {
			if len(l.unread) == 0 {
				l.buffer, l.unread = nil, nil
				return nil, io.EOF
			}
			end, next, l.cut = len(l.unread), len(l.unread), true
		}
		if end >= 0 {
			return l.take(end, next), nil
		}
		if err := l.fill(); err != nil {
			return nil, err
		}
	}
}

func (l *Lines) take(end, next int) []byte {
	line := l.unread[:end]
	l.unread = l.unread[next:]
	l.line++
	return line
}

// lineEnd finds where the first line ends and the second begins, or returns -1 if data does not show that yet.
func lineEnd(data []byte, whole bool) (end, next int) {
	for i, c := range data {
		if c > '\r' {
			continue
		}
		switch rest := data[i:]; {
		case c == '\n':
			return i, i + 1
		case c != '\r':
		case bytes.HasPrefix(rest, []byte("\r\n")):
			return i, i + 2
		case bytes.HasPrefix(rest, []byte("\r\r\n")):
			return i, i + 3
		case len(rest) < 3 && !whole:
			return -1, -1
		default:
			return i, i + 1
		}
	}
	return -1, -1
}

func (l *Lines) fill() error {
	kept := len(l.unread)
	if kept >= longestLine {
		return Errorf(l.path, l.line+1, "the line is longer than %d MiB", longestLine>>20)
	}
	file, err := l.fsys.Open(l.path)
	if err != nil {
		return cannotRead(l.path, err)
	}
	defer func() { _ = file.Close() }() // nothing was written
	if want := max(int(l.size), 2*kept); len(l.buffer) < want {
		if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			return Errorf(l.path, 0, "a trace is read more than once, so it cannot be a pipe; save it in a file")
		} else if err == nil && info.Mode().IsRegular() {
			want = min(want, kept+int(max(info.Size()-l.offset, 0))+1) // one more, to meet the end
		}
		l.buffer = make([]byte, want)
	}
	copy(l.buffer, l.unread)
	n, err := file.ReadAt(l.buffer[kept:], l.offset)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return cannotRead(l.path, err)
	}
	first := l.offset == 0
	l.unread, l.offset, l.ended = l.buffer[:kept+n], l.offset+int64(n), kept+n < len(l.buffer)
	if l.plain = bytes.IndexByte(l.unread, '\r') < 0; first {
		return l.readMark()
	}
	return nil
}

// readMark acts on what the first bytes of a file say of its encoding.
func (l *Lines) readMark() error {
	switch start := string(l.unread[:min(len(l.unread), 2)]); start {
	case "\xff\xfe", "\xfe\xff":
		text, err := files.ReadText(l.fsys, l.path)
		l.buffer, l.unread, l.offset, l.ended, l.plain = nil, []byte(text), int64(len(text)), true, false
		return err
	case "\x1f\x8b":
		return Errorf(l.path, 0, "it is compressed; unpack it with gunzip")
	}
	l.unread = bytes.TrimPrefix(l.unread, []byte("\ufeff"))
	return nil
}

func cannotRead(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
