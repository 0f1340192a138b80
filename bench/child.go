package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// childFlag, followed by a role's name and a duration, makes this program run that role and print its result as JSON.
const childFlag = "--child"

// A role is a function that a copy of this program runs in a child process: a [contender], a [planter] of known delays, or the other
// end of a contender's connection. Its argument is usually how long to run.
type role func(time.Duration) (result any, err error)

// roles holds every registered role, by name.
var roles = map[string]role{}

// registerRole adds run as the role called name. Call it as `var _ = registerRole(name, run)`.
func registerRole[T any](name string, run func(time.Duration) (T, error)) struct{} {
	if roles[name] != nil {
		panic("two roles are named " + name)
	}
	roles[name] = func(d time.Duration) (any, error) { return run(d) }
	return struct{}{}
}

// child returns the command that makes self, a copy of this program, run the named role for d.
func child(self, name string, d time.Duration) command {
	return command{path: self, args: []string{childFlag, name, d.String()}, timeout: d + grace}
}

// otherEnd returns the command that runs the named role for d, at the other end of a contender's socket or terminal. The child gets file
// as inheritedFD. The role runs in a separate process so that the contender's garbage collector cannot delay it.
func otherEnd(name string, file *os.File, d time.Duration) command {
	c := child(os.Args[0], name, d)
	c.inherit = file
	return c
}

// result waits for the child to end, and decodes the JSON that it printed into v.
func (p *process) result(v any) error {
	<-p.done
	if p.err != nil {
		return p.err
	}
	if err := json.Unmarshal(p.stdout.Bytes(), v); err != nil {
		return fmt.Errorf("reading the child's answer: %w", err)
	}
	return nil
}

// runRole runs a role in the child, and prints its result to w. args are the arguments after childFlag.
func runRole(w io.Writer, args []string) error {
	if len(args) != 2 || roles[args[0]] == nil {
		return errors.New(childFlag + " takes the name of a role and a duration")
	}
	d, err := time.ParseDuration(args[1])
	if err != nil {
		return err
	}
	result, err := roles[args[0]](d)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(result)
}
