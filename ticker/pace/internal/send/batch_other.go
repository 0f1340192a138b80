//go:build !linux

package send

import "syscall"

const maxBatch = 1

// A batch needs Linux. On other systems add accepts nothing, so each datagram is sent alone.
type batch struct{ errno syscall.Errno }

func (*batch) reset()                    {}
func (*batch) add([]byte, *address) bool { return false }
func (*batch) send(*Output) (sent int)   { return 0 }
