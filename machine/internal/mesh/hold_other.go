//go:build !linux

package mesh

import (
	"os"

	"github.com/spf13/afero"
)

// hold needs Linux. Elsewhere the record stays in its folder while the job runs.
func hold(afero.Fs, *record) *os.File { return nil }

func heldRecords(afero.Fs) []foundRecord { return nil }

func thisSystem() string { return hostname() }
