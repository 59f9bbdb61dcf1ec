// Package fault sorts errors into the kinds that exit codes and HTTP statuses
// are made from.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"chronicle/location"
)

// Kind is a class of failure. Its value is the command's exit code.
type Kind int

// The kinds of failure.
const (
	Internal    Kind = 1
	Invalid     Kind = 2
	NotFound    Kind = 3
	Conflict    Kind = 4
	Limit       Kind = 5
	Unavailable Kind = 6
	Regression  Kind = 7
)

// String is the kind's name in messages and HTTP replies.
func (k Kind) String() string {
	return [...]string{
		Internal: "internal", Invalid: "invalid", NotFound: "not_found", Conflict: "conflict",
		Limit: "limit", Unavailable: "unavailable", Regression: "regression",
	}[k]
}

type kindError struct {
	error
	kind Kind
}

func (e *kindError) Unwrap() error { return e.error }

// Errorf is fmt.Errorf for an error of kind k.
func (k Kind) Errorf(format string, args ...any) error {
	return &kindError{fmt.Errorf(format, args...), k}
}

// KindOf returns the outermost kind given to err, or else the kind of its cause.
func KindOf(err error) Kind {
	if marked, ok := errors.AsType[*kindError](err); ok {
		return marked.kind
	}
	switch {
	case errors.Is(err, location.ErrInvalid), errors.Is(err, syscall.EISDIR):
		return Invalid
	case errors.Is(err, location.ErrChanged), errors.Is(err, location.ErrConflict):
		return Conflict
	case errors.Is(err, location.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return NotFound
	case errors.Is(err, location.ErrUnavailable), errors.Is(err, location.ErrDenied),
		errors.Is(err, fs.ErrPermission), errors.Is(err, context.DeadlineExceeded):
		return Unavailable
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return Limit
	}
	return Internal
}
