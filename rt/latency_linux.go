package rt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"time"
)

// HoldLatency keeps every CPU out of the idle states that take longer than maxLatency to leave, until undo is called. It does so by
// holding /dev/cpu_dma_latency open, so the kernel drops the request if the process dies.
func HoldLatency(maxLatency time.Duration) (undo func() error, err error) {
	return holdLatency("/dev/cpu_dma_latency", maxLatency)
}

func holdLatency(path string, maxLatency time.Duration) (undo func() error, err error) {
	if maxLatency < 0 {
		return nil, fmt.Errorf("exit latency %v is negative", maxLatency)
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		// The kernel reads a write of exactly four bytes as a binary number, and any other write as hexadecimal text.
		if err = binary.Write(f, binary.NativeEndian, int32(min(maxLatency.Microseconds(), math.MaxInt32))); err == nil {
			return (&undos{f.Close}).Run, nil
		}
		_ = f.Close()
	}
	remedy := "run as root, or make " + path + " writable"
	if errors.Is(err, fs.ErrNotExist) {
		remedy = "in a container, pass " + path + " in; otherwise the kernel has no cpuidle"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return nil, &SettingError{"a hold on " + path, err, remedy}
}
