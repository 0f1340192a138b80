package ticker

import "errors"

// Stop, returned by a callback, ends Run with nil. It may be wrapped. If it is joined
// with other errors, Run returns the other errors.
var Stop = errors.New("ticker: stop") //nolint:revive,staticcheck // a signal, as fs.SkipDir is

// withoutStop returns what err holds besides Stop.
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
			return err // whole, as its message describes the failure
		}
	}
	if len(rest) == 1 {
		return rest[0]
	}
	return errors.Join(rest...)
}
