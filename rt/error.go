package rt

import "fmt"

// A SettingError reports a setting that the kernel refused.
type SettingError struct {
	Setting string // the setting that was requested, such as "locked memory"
	Err     error  // why it was refused, usually an errno
	Remedy  string // what the user can try; empty if no remedy is known
}

func (e *SettingError) Error() string {
	if e.Remedy == "" {
		return fmt.Sprintf("cannot get %s: %v", e.Setting, e.Err)
	}
	return fmt.Sprintf("cannot get %s: %v (%s)", e.Setting, e.Err, e.Remedy)
}

func (e *SettingError) Unwrap() error { return e.Err }
