// Package cache asks the processor to load memory ahead of its use. Addresses are only hints:
// nothing is read through them, so a stale or wrong one is harmless.
package cache
