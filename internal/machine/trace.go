package machine

import (
	"errors"
	"io/fs"
	"os"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/rt"
)

// ConnectTrace gives the tripwire the files with which to mark and stop ftrace.
// It must already be tracing.
func (r Root) ConnectTrace(wire *engine.Tripwire, mark string) (release func() error, err error) {
	dir := "sys/kernel/tracing/"
	if _, err := os.Stat(r.Path(dir + "trace_marker")); errors.Is(err, fs.ErrNotExist) {
		dir = "sys/kernel/debug/tracing/"
	}
	marker, err := os.OpenFile(r.Path(dir+"trace_marker"), os.O_WRONLY, 0)
	if err != nil {
		return nil, &rt.SettingError{Setting: "the trace", Err: errors.Unwrap(err), Remedy: "run as root, after mount -t tracefs nodev /sys/kernel/tracing"}
	}
	onOff, err := os.OpenFile(r.Path(dir+"tracing_on"), os.O_WRONLY, 0)
	release = func() error { return errors.Join(marker.Close(), onOff.Close()) }
	if err == nil && r.text(dir+"tracing_on") != "1" {
		err = errors.New("tracing is off")
	}
	if err != nil {
		_ = release()
		return nil, &rt.SettingError{Setting: "the trace", Err: err, Remedy: "choose events, then echo 1 > /" + dir + "tracing_on"}
	}
	wire.Marker, wire.Switch, wire.Mark = marker.Fd(), onOff.Fd(), []byte(mark+"\n")
	return release, nil
}
