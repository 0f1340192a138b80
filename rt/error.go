package rt

import "fmt"

// A SettingError reports a setting that the kernel refused.
type SettingError struct {
	Setting string // what was asked for
	Err     error  // the kernel's answer
	Remedy  string // what to try; empty if unknown
}

func (e *SettingError) Error() string {
	if e.Remedy == "" {
		return fmt.Sprintf("cannot get %s: %v", e.Setting, e.Err)
	}
	return fmt.Sprintf("cannot get %s: %v (%s)", e.Setting, e.Err, e.Remedy)
}

func (e *SettingError) Unwrap() error { return e.Err }
