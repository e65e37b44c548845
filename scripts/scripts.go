// Package scripts holds the built-in experiments, the Lua modules that they share under lib/,
// and the published figures under figures/.
package scripts

import (
	"embed"
	"io/fs"
)

//go:embed */*
var embedded embed.FS

// FS is the embedded files.
func FS() fs.FS { return embedded }
