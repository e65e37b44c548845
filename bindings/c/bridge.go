//go:build cgo && unix

// Command c is the C library, which the script named build makes. weft.h describes it.
//
// The host program's threads never run Go. calls.c packs each call's arguments, channel.c passes
// them through a pipe, and package calls does the work.
package main

// #include "internal.h"
import "C"

import (
	"os"
	"syscall"

	"weft/bindings/c/internal/calls"
)

//export weftStart
func weftStart(requests, interrupts, replies C.int) {
	if !calls.ShareProcessors() {
		_ = syscall.SetNonblock(int(requests), true) // Go's poller then waits for it; otherwise a thread does, which is only slower
	}
	go calls.Serve(calls.Host{
		Requests:   os.NewFile(uintptr(requests), "requests"),
		Interrupts: os.NewFile(uintptr(interrupts), "interrupts"),
		Replies:    os.NewFile(uintptr(replies), "replies"),
		Alloc:      func(size int) uint64 { return uint64(C.weftAlloc(C.size_t(size))) },
		Free:       func(address uint64) { C.weftFree(C.uintptr_t(address)) },
	})
}

func main() {}
