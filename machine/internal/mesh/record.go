package mesh

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/afero"
)

const (
	recordFormat = "weft-job"
	secretBytes  = 32
	maxRecord    = 16 << 20
)

// A record is a job's one file. It holds the secret, so only its owner may read it.
type record struct {
	Format     string
	Version    int
	Name       string
	Size       int
	Started    time.Time
	Secret     []byte
	SpansHosts bool
	// System is where the hub runs, in the terms of thisSystem.
	System string
	// Doors has the hub's while the processes meet, and then theirs.
	Doors []door
}

var errUnfinished = errors.New("it is not a whole record of a job")

func parseRecord(text []byte) (*record, error) {
	var label struct {
		Format  string
		Version uint32
	}
	if json.Unmarshal(text, &label) != nil || label.Format != recordFormat {
		return nil, errUnfinished
	}
	if label.Version != version {
		return nil, versionError(label.Version)
	}
	var r record
	if json.Unmarshal(text, &r) != nil || len(r.Secret) != secretBytes || len(r.Doors) == 0 || r.Size < 1 || r.Size > MaxSize {
		return nil, errUnfinished
	}
	return &r, nil
}

func (r *record) text() []byte {
	text, _ := json.Marshal(r) // a record has nothing that JSON cannot hold
	return text
}

// abandoned reports whether this system can see that all the record's processes have ended.
func (r *record) abandoned() bool {
	return r.System == thisSystem() && !slices.ContainsFunc(r.Doors, func(d door) bool {
		return d.Member.Host != hostname() || processExists(d.Member.PID)
	})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:10])
}

// A folder is where jobs meet.
type folder struct {
	fs   afero.Fs
	path string
	// standard is set if the user did not name it, so that it is removed when empty.
	standard bool
}

// meetingFolder is the one that the user names, or one on this host, or one at home, which a cluster's hosts share.
func meetingFolder(fs afero.Fs, getenv func(string) string, spansHosts bool) (folder, error) {
	if named := getenv(envFolder); named != "" {
		path, err := filepath.Abs(named)
		return folder{fs: fs, path: path}, err
	}
	if !spansHosts {
		temporary, err := filepath.Abs(cmp.Or(getenv("TMPDIR"), os.TempDir()))
		return folder{fs, filepath.Join(temporary, fmt.Sprint("weft-jobs-", os.Geteuid())), true}, err
	}
	if home := cmp.Or(getenv("HOME"), getenv("USERPROFILE")); home != "" {
		return folder{fs, filepath.Join(home, ".weft-jobs"), true}, nil
	}
	return folder{}, fmt.Errorf("HOME is not set, so %s must name a folder that all the job's hosts share", envFolder)
}

// A privacyError says that others could read the secret or forge a record.
type privacyError struct{ path, fault string }

func (e privacyError) Error() string {
	return fmt.Sprintf("%s %s, so a job cannot meet there; change that, or name a folder of your own with %s", e.path, e.fault, envFolder)
}

// make creates no parent of a standard folder, since nothing would remove that.
func (f folder) make() error {
	if !f.standard {
		return f.fs.MkdirAll(f.path, 0o700)
	}
	if err := f.fs.Mkdir(f.path, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%w; %s names another folder to meet in", err, envFolder)
	}
	return nil
}

// check opens the folder, which also makes a network file system look at it afresh.
func (f folder) check() error {
	opened, err := f.fs.Open(f.path)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return privacyError{f.path, "is not a folder"}
	}
	return checkPrivate(f.path, info, 0o022, "can be written by other users")
}

func (f folder) fileFor(p place) recordFile {
	return recordFile{f, filepath.Join(f.path, digest(p.name+"\x00"+p.unique)+"."+recordFormat)}
}

// records returns those of the folder's records whose jobs may still run, and removes the others.
func (f folder) records() (found []foundRecord, err error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	entries, err := afero.ReadDir(f.fs, f.path)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "."+recordFormat) || !entry.Mode().IsRegular() {
			continue
		}
		file := recordFile{f, filepath.Join(f.path, entry.Name())}
		switch r, err := file.read(); {
		case err == nil && r.abandoned():
			file.remove(r)
		case errors.Is(err, errUnfinished):
			if entry.Size() == 0 && time.Since(entry.ModTime()) > time.Hour { // its maker died before writing it
				_ = f.fs.Remove(file.path)
			}
		case !errors.Is(err, os.ErrNotExist):
			found = append(found, foundRecord{r, &file, err})
		}
	}
	return found, err
}

func names(fs afero.Fs, path string) []string {
	opened, err := fs.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = opened.Close() }()
	list, _ := opened.Readdirnames(-1) // the folder may go meanwhile
	return list
}

// tidy removes a standard folder that is empty.
func (f folder) tidy() {
	if f.standard && len(names(f.fs, f.path)) == 0 {
		_ = f.fs.Remove(f.path)
	}
}

type recordFile struct {
	folder
	path string
}

func (f recordFile) read() (*record, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return readRecord(f.fs, f.path)
}

func readRecord(fs afero.Fs, path string) (*record, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := checkPrivate(path, info, 0o077, "is open to other users"); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(file, maxRecord))
	if err != nil {
		return nil, err
	}
	r, err := parseRecord(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// create writes a record where there is none. It needs no temporary file, since readers wait for a whole record.
func (f recordFile) create(r *record) (err error) {
	for range 100 { // another job may tidy the folder away between the steps
		if err = f.make(); err == nil {
			err = f.check()
		}
		if err == nil {
			err = f.write(r, os.O_CREATE|os.O_EXCL)
		}
		if !errors.Is(err, os.ErrNotExist) && (!errors.Is(err, os.ErrExist) || f.exists()) {
			break
		}
	}
	return err
}

func (f recordFile) exists() bool {
	_, err := f.fs.Stat(f.path)
	return err == nil
}

func (f recordFile) write(r *record, flags int) error {
	file, err := f.fs.OpenFile(f.path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(r.text())
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = f.fs.Remove(f.path)
	}
	return err
}

// remove deletes the file, unless a later job of the same name has replaced it.
func (f recordFile) remove(r *record) {
	if present, err := f.read(); err == nil && bytes.Equal(present.Secret, r.Secret) {
		_ = f.fs.Remove(f.path)
		f.tidy()
	}
}
