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

// outputs holds a command's output files, such as those of --json and --html, and the destination of its text report. A command
// calls [newOutputs] before it parses its flags, open before it does its work, and write at the end.
type outputs struct {
	flags   flags
	formats []string               // the names of the formats that the command offers; see [format]
	files   map[string]*files.File // the files that the user named, by format name; set by open
	text    io.Writer              // the destination of the text report: stdout, or stderr if stdout has another use

	verbose bool // print the whole text report instead of the one-screen report

	// saveJSONOnFailure is set for a measurement, whose result cannot be recomputed. If writing a regular file fails and the JSON
	// has not been saved, write then saves the JSON in a temporary directory.
	saveJSONOnFailure bool

	metrics report.Metrics // the state that is kept between updates of the metrics file

	display sync.WaitGroup // the goroutines that show progress, which must end before the report begins
}

// newOutputs defines a flag in f, such as --json FILE, for each format in names. It returns the outputs that those flags will
// select. No file is opened yet.
func newOutputs(f flags, names ...string) *outputs {
	for _, format := range formats {
		if slices.Contains(names, format.name) {
			f.String(format.name, "", "write "+format.about+" to `file`; - is standard output")
		}
	}
	return &outputs{flags: f, formats: names, files: map[string]*files.File{}}
}

// open checks that each file named by a flag can be written, so that a bad name fails before any work is done. inputs are the files
// that the command reads, and no output may overwrite one of them.
func (o *outputs) open(ctx context.Context, e env, inputs ...string) error {
	o.text = e.stdout
	if err := files.Inputs(inputs).CheckStdout(e.stdout); err != nil {
		return err
	}
	for _, format := range o.formats {
		if !o.flags.Changed(format) {
			continue
		}
		name := o.flags.Lookup(format).Value.String()
		if len(name) > 1 && name[0] == '-' {
			return fmt.Errorf("--%s needs a file name, but is followed by %s", format, name)
		}
		file, err := files.Open(ctx, name, e.stdout, inputs...)
		if err != nil {
			return fmt.Errorf("--%s: %w", format, err)
		}
		for otherFormat, other := range o.files {
			if file.Same(other) {
				return fmt.Errorf("--%s and --%s both name %s", otherFormat, format, name)
			}
		}
		if format == "metrics" && !file.IsStream() && !file.Replaceable() {
			return fmt.Errorf("--metrics: cannot replace %s during the run, as its directory cannot be written", name)
		}
		o.files[format] = file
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
		for _, format := range o.formats {
			file := o.files[format]
			if file != nil && render[format] != nil && file.IsStream() == streams {
				errWrite := file.Write(render[format])
				saved[format] = errWrite == nil
				err = errors.Join(err, errWrite, file.Close())
			}
		}
	}
	allowExit := postponeExit()
	writeFiles(false)
	if err != nil && o.saveJSONOnFailure && !saved["json"] {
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

// saveElsewhere writes the output of json to a file in a temporary directory. It always returns an error for the user, which gives
// either the file's path or the reason that saving failed.
func saveElsewhere(json func(io.Writer) error) error {
	path, err := files.SaveFallback([]string{os.TempDir(), "/var/tmp", "/dev/shm"}, "jitter-*.json", json)
	if err != nil {
		return fmt.Errorf("cannot save the result elsewhere: %w", err)
	}
	return fmt.Errorf("the result is saved as JSON in %s instead", path)
}
