package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/cmd/jitter/internal/report"
)

// outputs are the files that a command was asked to write, by flag.
type outputs struct {
	flags flags
	kinds []string
	files map[string]*files.File
	text  io.Writer // where the text report goes

	verbose bool // print the whole text report, not the one that fits a screen

	// isMeasurement says that the result cannot be made again. If one of the files fails, the JSON is then saved elsewhere.
	isMeasurement bool

	metrics report.Metrics // the state that is kept between updates of the metrics file

	display sync.WaitGroup // the goroutines that show progress, which must end before the report begins
}

// newOutputs defines a flag for each of the named formats.
func newOutputs(f flags, kinds ...string) *outputs {
	for _, format := range formats {
		if slices.Contains(kinds, format.name) {
			f.String(format.name, "", "write "+format.about+" to `file`; - is standard output")
		}
	}
	return &outputs{flags: f, kinds: kinds, files: map[string]*files.File{}}
}

// open checks every file, before any work is done. None may be one of the inputs.
func (o *outputs) open(ctx context.Context, e env, inputs ...string) error {
	o.text = e.stdout
	if err := files.Inputs(inputs).CheckStdout(e.stdout); err != nil {
		return err
	}
	for _, kind := range o.kinds {
		if !o.flags.Changed(kind) {
			continue
		}
		name := o.flags.Lookup(kind).Value.String()
		if len(name) > 1 && name[0] == '-' {
			return fmt.Errorf("--%s needs a file name, but is followed by %s", kind, name)
		}
		file, err := files.Open(ctx, name, e.stdout, inputs...)
		if err != nil {
			return fmt.Errorf("--%s: %w", kind, err)
		}
		for otherKind, other := range o.files {
			if file.Same(other) {
				return fmt.Errorf("--%s and --%s both name %s", otherKind, kind, name)
			}
		}
		if kind == "metrics" && !file.IsStream() && !file.Replaceable() {
			return fmt.Errorf("--metrics: cannot replace %s during the run, as its directory cannot be written", name)
		}
		o.files[kind] = file
		if file.IsStdout() {
			o.text = e.stderr
		}
	}
	return nil
}

// write writes every file and the text report, even if some fail. Regular files go first, because a pipe may be full and the
// terminal may be gone.
func (o *outputs) write(render renderers) (err error) {
	saved := map[string]bool{}
	writeFiles := func(streams bool) {
		for _, kind := range o.kinds {
			file := o.files[kind]
			if file != nil && render[kind] != nil && file.IsStream() == streams {
				errWrite := file.Write(render[kind])
				saved[kind] = errWrite == nil
				err = errors.Join(err, errWrite, file.Close())
			}
		}
	}
	allowExit := postponeExit()
	writeFiles(false)
	if err != nil && o.isMeasurement && !saved["json"] {
		err = errors.Join(err, saveElsewhere(render["json"]))
	}
	allowExit()
	o.display.Wait()
	writeFiles(true)
	errText := render["text"](o.text)
	if errText != nil {
		err = errors.Join(err, fmt.Errorf("cannot write the report: %w", errText))
	}
	return err
}

// saveElsewhere saves a result that would be lost. The error, which is never nil, says where it went.
func saveElsewhere(json func(io.Writer) error) error {
	path, err := files.SaveFallback([]string{os.TempDir(), "/var/tmp", "/dev/shm"}, "jitter-*.json", json)
	if err != nil {
		return fmt.Errorf("cannot save the result elsewhere: %w", err)
	}
	return fmt.Errorf("the result is saved as JSON in %s instead", path)
}
