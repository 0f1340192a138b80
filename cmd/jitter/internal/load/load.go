// Package load runs background load in child processes. A load is either one of the built-in [Kinds], or a shell command.
//
// Each child runs this program's executable, and lives until its standard input closes. The kernel closes that pipe when the parent
// dies, however it dies.
package load

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Kinds are the loads that are built in.
var Kinds = []string{"cpu", "memory", "cache", "disk", "syscall"}

// Parse reads s, a value of --load: a list of kinds such as "cpu,disk", or "all", "none" or a shell command. It returns a kind or a
// command for each child to start.
func Parse(s string) (loads []string, err error) {
	s = strings.TrimSpace(s)
	for kind := range strings.SplitSeq(s, ",") {
		kind = strings.TrimSpace(kind)
		switch {
		case kind == "all":
			loads = append(loads, Kinds...)
		case slices.Contains(Kinds, kind):
			loads = append(loads, kind)
		case kind == "none":
		case s == "":
			return nil, errors.New("the value is empty")
		case strings.ContainsAny(strings.ReplaceAll(s, ", ", ","), " \t;|&<>$"):
			return []string{s}, nil
		default:
			if _, err := exec.LookPath(s); err != nil {
				return nil, fmt.Errorf("%q is neither a program nor a kind of load: %s, all or none", kind, strings.Join(Kinds, ", "))
			}
			return []string{s}, nil
		}
	}
	return loads, nil
}
