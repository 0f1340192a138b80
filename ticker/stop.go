package ticker

import "errors"

// Stop is the error that a callback returns to end its loop: Run then returns nil. Stop may be wrapped. If it is joined with other
// errors, Run returns the other errors.
var Stop = errors.New("ticker: stop") //nolint:revive,staticcheck // a signal, as fs.SkipDir is

// withoutStop returns err with Stop removed from its tree of wrapped errors. It returns nil if the tree holds no other error.
func withoutStop(err error) error {
	if !errors.Is(err, Stop) {
		return err
	}
	var rest []error
	switch e := err.(type) { //nolint:errorlint // this walks the tree itself
	case interface{ Unwrap() []error }:
		for _, part := range e.Unwrap() {
			other := withoutStop(part)
			if other != nil {
				rest = append(rest, other)
			}
		}
	case interface{ Unwrap() error }:
		if errors.Is(e.Unwrap(), Stop) && withoutStop(e.Unwrap()) != nil {
			return err // keep the wrapper, since its message describes the other error
		}
	}
	if len(rest) == 1 {
		return rest[0]
	}
	return errors.Join(rest...)
}
