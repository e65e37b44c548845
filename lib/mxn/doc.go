// Package mxn moves a distributed array from one layout to another, after the
// Common Component Architecture's MxN control port (Kohl and others, 2002).
//
// A [Layout] says which rank owns which elements and how it stores them. A
// [Schedule] says what each rank of one layout sends to each rank of another,
// of the whole array or of a [Region]. [Copy] applies it to Go slices, and [Pack] and
// [Unpack] to the messages of any transport. A [Port] applies it across a simulated
// or live machine, with flow control between the two cohorts.
//
// Ranks and indices count from 0 in this package's arguments and results.
// Error messages and reports count them from 1, as scripts do.
package mxn
