//go:build !(linux && (amd64 || 386))

package engine

import "syscall"

//go:nosplit
//go:norace
func (c *SMICounter) read() { c.failure = syscall.ENODEV }
