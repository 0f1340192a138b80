package machine

import (
	"errors"
	"io/fs"
	"os"

	"github.com/takt/takt/rt"
)

// A Trace holds the open files with which to mark and stop ftrace.
type Trace struct {
	Marker *os.File // trace_marker
	Switch *os.File // tracing_on
}

// OpenFtrace opens ftrace's files. It fails unless tracing is already on.
func (r Root) OpenFtrace() (Trace, error) {
	dir := "sys/kernel/tracing/"
	if _, err := os.Stat(r.Path(dir + "trace_marker")); errors.Is(err, fs.ErrNotExist) {
		dir = "sys/kernel/debug/tracing/"
	}
	var trace Trace
	var err error
	trace.Marker, err = os.OpenFile(r.Path(dir+"trace_marker"), os.O_WRONLY, 0)
	if err != nil {
		const remedy = "run as root, after mount -t tracefs nodev /sys/kernel/tracing"
		return Trace{}, &rt.SettingError{Setting: "the trace", Err: errors.Unwrap(err), Remedy: remedy}
	}
	trace.Switch, err = os.OpenFile(r.Path(dir+"tracing_on"), os.O_WRONLY, 0)
	if err == nil && r.text(dir+"tracing_on") != "1" {
		err = errors.New("tracing is off")
	}
	if err != nil {
		_ = trace.Close()
		return Trace{}, &rt.SettingError{Setting: "the trace", Err: err, Remedy: "choose events, then echo 1 > /" + dir + "tracing_on"}
	}
	return trace, nil
}

// Close closes the files.
func (t Trace) Close() error { return errors.Join(t.Marker.Close(), t.Switch.Close()) }
