package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/afero"

	"weft/lib/files"
)

// syncInterval bounds what a power cut can lose, without a wait for the disk after every short run.
const syncInterval = time.Second

// journal is a file of records, one to a line. Each has one writer and is never opened for writing
// again, so a kill or a full disk can tear only a last line, which readers skip.
type journal struct {
	fsys      afero.Fs
	dir, name string
	file      afero.File
	synced    time.Time
}

// journalPath names a journal by the start of the sweep that it belongs to, the task and the task's attempt.
func journalPath(dir string, start, task, attempt int) string {
	return filepath.Join(dir, journalDir, fmt.Sprintf("%06d-%06d-%03d.jsonl", start, task, attempt))
}

func (j *journal) append(record *Record) error {
	if err := j.keepFiles(record); err != nil {
		return err
	}
	line, err := json.Marshal(record)
	if err == nil && j.file == nil {
		j.file, err = j.create()
	}
	if err == nil {
		_, err = j.file.Write(append(line, '\n'))
	}
	if err == nil && time.Since(j.synced) > syncInterval {
		err, j.synced = j.file.Sync(), time.Now()
	}
	return err
}

func (j *journal) create() (afero.File, error) {
	if err := j.fsys.MkdirAll(filepath.Dir(j.name), 0o777); err != nil {
		return nil, err
	}
	return j.fsys.OpenFile(j.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (j *journal) keepFiles(record *Record) error {
	for _, name := range slices.Sorted(maps.Keys(record.Written)) {
		record.Files = path.Join(filesDir, digest([]byte(record.key()))[:16])
		// Rooting the name first keeps a path such as ../x inside the run's folder.
		rooted := filepath.Join(string(filepath.Separator), name[len(filepath.VolumeName(name)):])
		if err := writeFile(j.fsys, filepath.Join(j.dir, record.Files, rooted), record.Written[name]); err != nil {
			return err
		}
	}
	record.Written = nil
	return nil
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	return errors.Join(j.file.Sync(), j.file.Close())
}

// readJournal gives the records of the whole lines from an offset on, and the offset after them.
// A run whose line is damaged has simply not been done.
func readJournal(fsys afero.Fs, name string, offset int64) ([]*Record, int64, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, offset, err
	}
	defer func() { _ = file.Close() }() // nothing was written
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, offset, err
	}
	data, err := io.ReadAll(file)
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	var records []*Record
	for line := range bytes.Lines(data) {
		record := &Record{}
		if json.Unmarshal(line, record) == nil && record.Outcome != "" {
			records = append(records, record)
		}
	}
	return records, offset + int64(len(data)), err
}

func writeFile(fsys afero.Fs, name string, data []byte) error {
	if err := fsys.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return files.Write(fsys, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func writeJSON(fsys afero.Fs, name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(fsys, name, append(data, '\n'))
}

func readJSON(fsys afero.Fs, name string, value any) error {
	text, err := files.ReadText(fsys, name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), value); err != nil {
		return fmt.Errorf("%s is damaged: %w", name, err)
	}
	return nil
}

// listDir takes a missing folder for an empty one.
func listDir(fsys afero.Fs, dir string) ([]fs.FileInfo, error) {
	entries, err := afero.ReadDir(fsys, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}
