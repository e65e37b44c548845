package lua51

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/afero"
	lua "github.com/yuin/gopher-lua"
)

// file is an open file or a standard stream.
type file struct {
	name   string
	handle afero.File    // nil for a standard stream
	reader *bufio.Reader // nil unless it is open for reading
	writer io.Writer     // nil unless it is open for writing
	buffer *bufio.Writer // the writer, if it has a handle

	appending, unbuffered, closed bool
	afterClose                    func() error
	// shared says that every process of a live run has a copy of it.
	shared bool
	// incomplete, if set, hears that some of what was written is lost.
	incomplete func(error)
}

// fileTable is the state of the io library.
type fileTable struct {
	metatable                    *lua.LTable
	input, output                *lua.LUserData
	stdin                        *file
	writable                     []*file // what Close must flush
	lost                         []error // of files that were removed because they were incomplete
	temporaries, nodeTemporaries int
}

func (t *fileTable) closeAll() error {
	var failures []error
	for _, f := range t.writable {
		if err := f.close(); err != nil && f.incomplete == nil {
			failures = append(failures, errors.New(describeFileError(f.name, err)))
		}
	}
	failures, t.writable, t.lost = append(failures, t.lost...), nil, nil
	return errors.Join(failures...)
}

func (vm *VM) openFile(name string, flags int) (*file, error) {
	return vm.openIn(vm.Files(), name, flags)
}

func (vm *VM) openIn(fsys afero.Fs, name string, flags int) (*file, error) {
	if info, err := fsys.Stat(name); err == nil && info.IsDir() {
		return nil, syscall.EISDIR
	}
	handle, err := fsys.OpenFile(name, flags, 0o666)
	if err != nil {
		return nil, err
	}
	f := &file{name: name, handle: handle, appending: flags&os.O_APPEND != 0, shared: !vm.config.Alone()}
	if flags&os.O_WRONLY == 0 {
		f.reader = bufio.NewReader(handle)
	}
	if flags&(os.O_WRONLY|os.O_RDWR) != 0 {
		f.buffer = bufio.NewWriter(handle)
		f.writer = f.buffer
		if info, err := handle.Stat(); err == nil && info.Mode().IsRegular() && flags&os.O_TRUNC != 0 {
			f.incomplete = func(err error) {
				// Few scripts look at what close returns, and half a file must not pass for a whole one.
				_ = vm.config.FS.Remove(name) // the error below is the one that matters
				vm.files.lost = append(vm.files.lost, fmt.Errorf("cannot write %s; the incomplete file was removed", describeFileError(name, err)))
			}
		}
		open := vm.files.writable
		if len(open) == cap(open) {
			open = slices.DeleteFunc(open, func(f *file) bool { return f.closed })
		}
		vm.files.writable = append(open, f)
	}
	return f, nil
}

// openFlags translates a mode of C's fopen.
func openFlags(mode string) (flags int, ok bool) {
	flags, ok = map[string]int{
		"r": os.O_RDONLY, "r+": os.O_RDWR,
		"w": os.O_WRONLY | os.O_CREATE | os.O_TRUNC, "w+": os.O_RDWR | os.O_CREATE | os.O_TRUNC,
		"a": os.O_WRONLY | os.O_CREATE | os.O_APPEND, "a+": os.O_RDWR | os.O_CREATE | os.O_APPEND,
	}[strings.NewReplacer("b", "", "t", "").Replace(mode)]
	return flags, ok
}

// temporary creates the first free file of a fixed series, so that its name repeats between runs.
func (vm *VM) temporary(L *lua.LState) *file {
	tried, series := &vm.files.temporaries, "weft_%06d"
	if vm.config.Alone() { // the main script's count must stay the same in every process of a live run
		tried, series = &vm.files.nodeTemporaries, "weft_node_%06d"
	}
	for {
		*tried++
		name := filepath.Join(os.TempDir(), fmt.Sprintf(series, *tried))
		f, err := vm.openFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
		if err == nil {
			return f
		}
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, syscall.EISDIR) {
			vm.fail(L, "%s", describeFileError(name, err))
		}
		vm.poll(L)
	}
}

func (f *file) flush() error {
	if f.buffer == nil {
		return nil
	}
	return f.buffer.Flush()
}

func (f *file) close() error {
	if f.closed {
		return nil
	}
	f.closed = true
	err := errors.Join(f.flush(), f.handle.Close())
	if err != nil && f.incomplete != nil {
		f.incomplete(err)
	}
	if f.afterClose != nil {
		err = errors.Join(err, f.afterClose())
	}
	return err
}

func (f *file) seek(offset int64, whence int) (int64, error) {
	if f.handle == nil {
		return 0, syscall.ESPIPE
	}
	if err := f.flush(); err != nil {
		return 0, err
	}
	before, err := f.handle.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	if whence == io.SeekCurrent && f.reader != nil {
		offset -= int64(f.reader.Buffered())
	}
	position, err := f.handle.Seek(offset, whence)
	if err == nil && position < 0 { // files in memory do not check
		_, _ = f.handle.Seek(before, io.SeekStart)
		return 0, syscall.EINVAL
	}
	if err == nil && f.reader != nil {
		f.reader.Reset(f.handle)
	}
	return position, err
}

func (f *file) write(text string) (err error) {
	switch {
	case f.writer == nil:
		return syscall.EBADF
	case f.appending && f.buffer.Buffered() == 0:
		_, _ = f.seek(0, io.SeekEnd) // a pipe cannot seek, and need not
	case f.reader != nil && f.reader.Buffered() > 0:
		_, err = f.seek(0, io.SeekCurrent)
	}
	if err == nil {
		_, err = io.WriteString(f.writer, text)
	}
	if err == nil && f.unbuffered {
		err = f.flush()
	}
	return err
}

var errTooLarge = fmt.Errorf("too large for a string (the limit is %d MiB)", maxString>>20)

// addRead is add for what came from a file, where too much is an outcome and no mistake.
func (b *builder) addRead(data []byte) error {
	if b.size+len(data) > maxString {
		return errTooLarge
	}
	b.vm.poll(b.L)
	b.addBytes(data)
	return nil
}

// The read functions return nil at the end of the file.

func (vm *VM) readLine(L *lua.LState, f *file) (lua.LValue, error) {
	line := builder{vm: vm, L: L}
	for {
		part, err := f.reader.ReadSlice('\n')
		if err == nil {
			part = part[:len(part)-1]
		}
		switch tooLarge := line.addRead(part); {
		case tooLarge != nil:
			return lua.LNil, tooLarge
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil || line.size > 0 && ignoreEnd(err) == nil:
			return line.value(), nil
		default:
			return lua.LNil, ignoreEnd(err)
		}
	}
}

func (vm *VM) readBytes(L *lua.LState, f *file, count int) (lua.LValue, error) {
	if _, err := f.reader.Peek(1); err != nil {
		return lua.LNil, ignoreEnd(err)
	}
	return vm.readUpTo(L, f, count)
}

// readUpTo returns an empty string at the end of the file. A negative count reads nothing.
func (vm *VM) readUpTo(L *lua.LState, f *file, count int) (lua.LString, error) {
	text := builder{vm: vm, L: L}
	for more := true; more && text.size < count; {
		part, err := f.reader.Peek(min(count-text.size, f.reader.Size()))
		if err := cmp.Or(ignoreEnd(err), text.addRead(part)); err != nil {
			return "", err
		}
		_, _ = f.reader.Discard(len(part)) // it is in the buffer
		more = err == nil
	}
	return text.value(), nil
}

// readNumber takes the longest text that could begin a number.
func (f *file) readNumber() (lua.LValue, error) {
	const longest = 200
	var text []byte
	accept := func(set string) bool {
		ahead, _ := f.reader.Peek(1)
		if len(ahead) == 0 || strings.IndexByte(set, ahead[0]) < 0 || len(text) == longest {
			return false
		}
		text = append(text, ahead[0])
		_, _ = f.reader.Discard(1)
		return true
	}
	acceptAll := func(set string) {
		for more := true; more; {
			more = accept(set)
		}
	}
	for accept(" \t\n\v\f\r") {
		text = text[:0]
	}
	accept("+-")
	digits, exponent := "0123456789", "eE"
	if accept("0") && accept("xX") {
		digits, exponent = "0123456789abcdefABCDEF", "pP"
	}
	if acceptAll(digits); accept(".") {
		acceptAll(digits)
	}
	if len(text) > 0 && accept(exponent) {
		accept("+-")
		acceptAll("0123456789")
	}
	if x, ok := ParseNumber(string(text)); ok {
		return lua.LNumber(x), nil
	}
	return lua.LNil, nil
}

func ignoreEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // the second is a file in memory, read past its end
		return nil
	}
	return err
}

// errorNumber is the C errno that stands for err, or 0.
func errorNumber(err error) syscall.Errno {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if errors.Is(err, fs.ErrNotExist) {
		return syscall.ENOENT
	}
	return 0
}

// describeFileError words an error as C does, in the same way for every kind of file system.
func describeFileError(name string, err error) string {
	if errno := errorNumber(err); errno != 0 {
		err = errno
	} else if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	text := err.Error()
	if text != "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if name == "" {
		return text
	}
	return name + ": " + text
}

// outcome returns true, or else nil, a message and a number.
func outcome(L *lua.LState, name string, err error) int {
	if err == nil {
		return push(L, lua.LTrue)
	}
	return push(L, lua.LNil, lua.LString(describeFileError(name, err)), lua.LNumber(errorNumber(err)))
}
