package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// helperFlag, followed by a name and a duration, makes this program the far end
// of a contender's descriptor, which it gets as number helperFD. In a process
// of its own it is out of reach of the contender's garbage collector.
const helperFlag, helperFD = "--helper", 3

var helpers = map[string]func(time.Duration) (figures, error){}

func registerHelper(name string, f func(time.Duration) (figures, error)) struct{} {
	helpers[name] = f
	return struct{}{}
}

// A helper is a started one.
type helper struct {
	cmd *exec.Cmd
	out bytes.Buffer
	err error
}

func startHelper(ctx context.Context, name string, file *os.File, d time.Duration) *helper {
	h := &helper{cmd: exec.CommandContext(ctx, os.Args[0], helperFlag, name, d.String())}
	h.cmd.ExtraFiles, h.cmd.Stdout, h.cmd.Stderr = []*os.File{file}, &h.out, os.Stderr
	h.err = h.cmd.Start()
	return h
}

// figures waits for the helper to end.
func (h *helper) figures() (f figures, err error) {
	if err = h.err; err == nil {
		err = h.cmd.Wait()
	}
	if err == nil {
		err = json.Unmarshal(h.out.Bytes(), &f)
	}
	return f, err
}

func serveHelper(w io.Writer, args []string) error {
	if len(args) != 2 || helpers[args[0]] == nil {
		return fmt.Errorf("%s takes the name of a helper and a duration", helperFlag)
	}
	d, err := time.ParseDuration(args[1])
	if err != nil {
		return err
	}
	f, err := helpers[args[0]](d)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(f)
}
