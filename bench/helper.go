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

// helperFlag, followed by a name and a duration, makes this program act as the other
// end of a contender's socket or terminal. It inherits that as descriptor helperFD.
// It is a separate process so that the contender's garbage collector cannot delay it.
const (
	helperFlag = "--helper"
	helperFD   = 3
)

var helpers = map[string]func(time.Duration) (figures, error){}

func registerHelper(name string, f func(time.Duration) (figures, error)) struct{} {
	helpers[name] = f
	return struct{}{}
}

// A helper is a process that was started with helperFlag.
type helper struct {
	cmd *exec.Cmd
	out bytes.Buffer
	err error
}

func startHelper(ctx context.Context, name string, file *os.File, d time.Duration) *helper {
	h := &helper{cmd: exec.CommandContext(ctx, os.Args[0], helperFlag, name, d.String())}
	h.cmd.ExtraFiles = []*os.File{file}
	h.cmd.Stdout = &h.out
	h.cmd.Stderr = os.Stderr
	h.err = h.cmd.Start()
	return h
}

// figures waits for the helper to end.
func (h *helper) figures() (f figures, err error) {
	if h.err != nil {
		return nil, h.err
	}
	if err := h.cmd.Wait(); err != nil {
		return nil, err
	}
	err = json.Unmarshal(h.out.Bytes(), &f)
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
