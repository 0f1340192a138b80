//go:build !amd64 && !arm64

package clocks

// counterName is empty on architectures whose hardware counter this package cannot read.
const counterName = ""

func counter() int64 { return 0 }
