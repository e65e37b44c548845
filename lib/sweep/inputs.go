package sweep

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/afero"
)

// What stands for the digest of a file that has none.
const (
	absent   = "absent"
	unsteady = "changed during the run"
)

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

var errNotOrdinary = errors.New("a sweep reads only ordinary files, since every run must see the same bytes")

// digestFile also gives the state in which it found the file, or nil if the file cannot be read.
func digestFile(fsys afero.Fs, name string) (string, fs.FileInfo) {
	info, err := fsys.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return absent, nil
	}
	file, err := fsys.Open(name)
	if err != nil {
		return absent, nil
	}
	defer func() { _ = file.Close() }() // nothing was written
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return absent, nil
	}
	return hex.EncodeToString(hash.Sum(nil)), info
}

// runFS is the files as one run sees them. It notes what the run reads, and holds what it writes in
// memory, so that no run sees another's.
type runFS struct {
	afero.Fs
	base, layer afero.Fs
	inputs      map[string]string
	states      map[string]fs.FileInfo
	// written is true for a file that owes nothing to the one on disk, and false for one added to.
	written map[string]bool
}

func newRunFS(base afero.Fs) *runFS {
	layer := afero.NewMemMapFs()
	return &runFS{
		Fs: afero.NewCopyOnWriteFs(afero.NewReadOnlyFs(base), layer), base: base, layer: layer,
		inputs: map[string]string{}, states: map[string]fs.FileInfo{}, written: map[string]bool{},
	}
}

func (r *runFS) Open(name string) (afero.File, error) { return r.OpenFile(name, os.O_RDONLY, 0) }

func (r *runFS) Create(name string) (afero.File, error) {
	return r.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (r *runFS) OpenFile(name string, flags int, mode os.FileMode) (afero.File, error) {
	clean := filepath.Clean(name)
	fresh := r.written[clean] || flags&(os.O_TRUNC|os.O_EXCL) != 0
	if info, err := r.base.Stat(name); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errNotOrdinary}
	}
	if _, noted := r.inputs[clean]; !noted && !fresh && flags&os.O_WRONLY == 0 {
		r.inputs[clean], r.states[clean] = digestFile(r.base, name)
	}
	file, err := r.Fs.OpenFile(name, flags, mode)
	if err == nil && flags&(os.O_WRONLY|os.O_RDWR) != 0 {
		r.written[clean] = fresh
	}
	return file, err
}

func (r *runFS) Rename(from, to string) error {
	err := r.Fs.Rename(from, to)
	if err == nil {
		r.written[filepath.Clean(to)] = true
	}
	return err
}

// describe adds to a record what its run read and wrote.
func (r *runFS) describe(record *Record) {
	for name, before := range r.states {
		after, err := r.base.Stat(name)
		if before != nil && (err != nil || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
			r.inputs[name] = unsteady
		}
	}
	record.Inputs, record.Written = r.inputs, map[string][]byte{}
	for name := range r.written {
		if data, err := afero.ReadFile(r.layer, name); err == nil && record.Outcome.final() {
			record.Written[name] = data
		}
	}
}
