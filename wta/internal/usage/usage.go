// Package usage marks the errors that are mistakes in the settings, rather than in a file.
package usage

import "fmt"

// Error is such a mistake.
type Error struct{ Err error }

func (e Error) Error() string { return e.Err.Error() }

func (e Error) Unwrap() error { return e.Err }

// Errorf is fmt.Errorf for such a mistake.
func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// Mark marks an error, if there is one.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return Error{err}
}
