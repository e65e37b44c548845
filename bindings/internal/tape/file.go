package tape

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"slices"
	"syscall"

	"github.com/spf13/afero"
)

// maxContent bounds the copy that a second run keeps of a file that it has open for writing.
const maxContent = 64 << 20

// opening is what every run knows of one opening of a file.
type opening struct {
	name  string
	flags int
	mode  fs.FileMode
	info  fs.FileInfo // as it was opened
	// before is what a file that is to be written held then, if known is set.
	before string
	known  bool
	// seen is what any run has read of a file that is only read, by offset.
	seen map[int64]string
	// end is the size at which the last write left the file, and scattered says that some write was not at its end.
	end       int64
	scattered bool
	claim     *claim // nil unless it is a file that is written
	tail      *tail  // nil unless it is appended to
}

func (o *opening) writable() bool  { return o.flags&(os.O_WRONLY|os.O_RDWR) != 0 }
func (o *opening) appending() bool { return o.flags&os.O_APPEND != 0 }
func (o *opening) regular() bool   { return o.info.Mode().IsRegular() && !streamName.MatchString(o.name) }

// streamName matches /dev/stdout and its like, which must never be cut or renamed, even if they lead to a file.
var streamName = regexp.MustCompile(`^/(dev/(std(in|out|err)|fd/\d+)|proc/[^/]+/fd/\d+)$`)

func (s files) describe(handle afero.File, o *opening) (*opening, error) {
	var err error
	if o.info, err = freeze(handle.Stat()); err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	if o.end = o.info.Size(); o.writable() && o.regular() && !o.appending() && o.end <= maxContent {
		before := make([]byte, o.end)
		n, _ := handle.ReadAt(before, 0) // if it cannot be read, it is not known
		o.before, o.known = s.tape.text(before), n == len(before)
	}
	return o, nil
}

// file is one run's handle. A second run has nothing open until it goes on from where it was rewound to; see inherit.go.
type file struct {
	files
	*opening
	handle   afero.File
	closed   bool
	at, size int64
	// sum is the checksum of what was written.
	sum uint32
	// content, unless it is nil, is what the file should hold while there is no handle.
	content []byte
}

func (f *file) start() {
	if f.tail != nil {
		f.tape.reached[f.tail] = math.MaxInt64 // nothing is cut off a file that is open
	}
	if f.size = f.info.Size(); f.handle == nil && f.known {
		f.content = append([]byte{}, f.before...)
	}
}

func (f *file) Name() string { return f.name }

func (f *file) Read(p []byte) (int, error) {
	n, err := f.read(p, f.at, func() (int, error) { return f.handle.Read(p) })
	f.at += int64(n)
	return n, err
}

// ReadAt goes round because what is recalled of a changed file comes in pieces.
func (f *file) ReadAt(p []byte, at int64) (done int, err error) {
	for n := 1; done < len(p) && n > 0 && err == nil; done += n {
		rest, from := p[done:], at+int64(done)
		n, err = f.read(rest, from, func() (int, error) { return f.handle.ReadAt(rest, from) })
	}
	if done < len(p) && err == nil {
		err = io.EOF
	}
	return done, err
}

func (f *file) read(p []byte, at int64, read func() (int, error)) (int, error) {
	text, err := Ask(f.tape, fmt.Sprint("read ", at, len(p), f.name), func() (string, error) {
		if text, recalled, err := f.recall(at); recalled {
			return text[:min(len(text), len(p))], err
		}
		if err := f.attach(); err != nil {
			return "", err
		}
		n, err := read()
		text := f.tape.text(p[:n])
		if f.tape.Full() {
			f.seen = nil
		} else if !f.writable() && (n > 0 || errors.Is(err, io.EOF)) {
			if f.seen == nil {
				f.seen = map[int64]string{}
			}
			f.seen[at] = text
		}
		return text, err
	})
	return copy(p, text), err
}

func (f *file) Write(p []byte) (int, error) {
	if f.appending() {
		f.at = f.size
	}
	n, err := f.write(p, f.at, func(p []byte) (int, error) { return f.handle.Write(p) })
	f.at += int64(n)
	return n, err
}

func (f *file) WriteString(text string) (int, error) { return f.Write([]byte(text)) }

func (f *file) WriteAt(p []byte, at int64) (int, error) {
	return f.write(p, at, func(p []byte) (int, error) { return f.handle.WriteAt(p, at) })
}

func (f *file) write(p []byte, at int64, write func([]byte) (int, error)) (int, error) {
	n, err := f.tape.write(f.name, p, func(p []byte) (int, error) {
		if err := f.attach(); err != nil {
			return 0, err
		}
		n, err := write(p)
		f.end, f.scattered = max(f.size, at+int64(n)), f.scattered || at != f.size
		return n, err
	})
	f.sum = crc32.Update(f.sum, crc32.IEEETable, p[:n])
	if f.resize(max(f.size, at+int64(n))); f.content != nil {
		copy(f.content[at:], p[:n])
	}
	return n, err
}

func (f *file) resize(size int64) {
	if f.size = size; f.content == nil || size > maxContent {
		f.content = nil
		return
	}
	kept := min(len(f.content), int(size))
	f.content = append(f.content[:kept], make([]byte, int(size)-kept)...)
}

func (f *file) Truncate(size int64) error {
	err := f.tell(fmt.Sprint("truncate ", size), func() error {
		f.scattered = true
		return f.handle.Truncate(size)
	})
	if err == nil {
		f.resize(size)
	}
	return err
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	at, err := Ask(f.tape, fmt.Sprint("seek ", offset, whence, f.name), func() (int64, error) {
		switch at := offset + [...]int64{io.SeekCurrent: f.at, io.SeekEnd: f.size}[whence]; {
		case f.handle != nil:
			return f.handle.Seek(offset, whence)
		case !f.regular():
			return 0, syscall.ESPIPE
		case at < 0:
			return 0, syscall.EINVAL
		default:
			return at, nil
		}
	})
	if err == nil {
		f.at = at
	}
	return at, err
}

func (f *file) Stat() (fs.FileInfo, error) {
	return Ask(f.tape, "stat open "+f.name, func() (fs.FileInfo, error) {
		if f.handle == nil {
			return frozen{f.info, f.size, f.info.ModTime()}, nil
		}
		return freeze(f.handle.Stat())
	})
}

func (f *file) Readdir(count int) ([]fs.FileInfo, error) {
	infos, err := Ask(f.tape, fmt.Sprint("list ", count, f.name), func() ([]fs.FileInfo, error) {
		if err := f.attach(); err != nil {
			return nil, err
		}
		infos, err := f.handle.Readdir(count)
		for i, info := range infos {
			infos[i], _ = freeze(info, nil)
		}
		return infos, err
	})
	return slices.Clone(infos), err
}

func (f *file) Readdirnames(count int) (names []string, err error) {
	infos, err := f.Readdir(count)
	for _, info := range infos {
		names = append(names, info.Name())
	}
	return names, err
}

func (f *file) Sync() error { return f.tell("sync ", func() error { return f.handle.Sync() }) }

func (f *file) tell(what string, tell func() error) error {
	return f.tape.Tell(what+f.name, func() error {
		if err := f.attach(); err != nil {
			return err
		}
		return tell()
	})
}

// Close leaves alone a file that a second run has not written to, unless it is the script that closes it.
func (f *file) Close() error {
	defer func() { f.closed, f.content = true, nil }()
	byScript := f.tape.Mode == Recording
	err := f.tape.Tell("close "+f.name, func() error {
		if f.handle == nil && (!byScript || !f.writable() || !f.regular()) {
			return nil
		}
		if err := f.attach(); err != nil {
			return err
		}
		err := f.handle.Close()
		if f.claim != nil {
			if left, err := freeze(f.real.Stat(f.name)); err == nil && left.Size() == f.size {
				f.claim.left = left
			}
		}
		return err
	})
	if f.tail != nil {
		f.tape.reached[f.tail] = f.size
	}
	return err
}
