package jitter

import (
	"runtime/debug"
	"strings"
)

// version is set by the release script.
var version string

// Version returns the version of takt in this program, as its build recorded it.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		// takt is the main module of the jitter command, and a dependency of any other program.
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == "github.com/takt/takt" && m.Replace == nil && m.Version != "" {
				return strings.Trim(m.Version, "()")
			}
		}
	}
	return "devel"
}
