// Package cache keeps derived files on disk, under keys that name all that
// they were derived from.
//
// An entry is never changed: other input has another key. It appears by an
// atomic rename, so a killed process leaves whole entries and a temporary file,
// and processes can share the folder without a lock. Entries that were not used
// for longest make room for new ones.
package cache
