// Command weft is a workbench for simulating interconnects and the software that runs on them.
package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/afero"

	"weft/repl"
)

func main() {
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	// A closed pipe is then a write error, which weft reports. Programs that weft launches would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(repl.Main(repl.Env{
		FS: afero.NewOsFs(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Interrupts: interrupts, Getenv: os.Getenv, Exit: os.Exit,
	}, os.Args[1:]))
}
