package mesh

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"
)

// hold keeps the record in a file that has no name, and so cannot outlive the process. The owner finds it through /proc.
// It returns nil where that is not possible.
func hold(fs afero.Fs, r *record) *os.File {
	if _, real := fs.(*afero.OsFs); !real {
		return nil
	}
	fd, err := unix.MemfdCreate(recordFormat, unix.MFD_CLOEXEC)
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), recordFormat)
	if err = file.Chmod(0o600); err == nil {
		_, err = file.Write(r.text())
	}
	if err != nil {
		_ = file.Close()
		return nil
	}
	return file
}

// heldRecords finds what this user's processes hold.
func heldRecords(fs afero.Fs) (found []foundRecord) {
	links, ok := fs.(afero.LinkReader)
	if !ok {
		return nil
	}
	for _, pid := range names(fs, "/proc") {
		if _, err := strconv.Atoi(pid); err != nil {
			continue
		}
		descriptors := filepath.Join("/proc", pid, "fd")
		if info, err := fs.Stat(descriptors); err != nil || checkPrivate(descriptors, info, 0, "") != nil {
			continue
		}
		for _, fd := range names(fs, descriptors) {
			path := filepath.Join(descriptors, fd)
			if target, _ := links.ReadlinkIfPossible(path); target != "/memfd:"+recordFormat+" (deleted)" {
				continue
			}
			if r, err := readRecord(fs, path); err == nil || is[versionError](err) {
				found = append(found, foundRecord{record: r, err: err})
			}
		}
	}
	return found
}

// thisSystem names the host and the container within which process ids mean something.
func thisSystem() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprint(hostname(), " ", namespace)
}
