package main

import (
	"context"
	"errors"
	"io"

	"github.com/takt/takt/cmd/jitter/internal/files"
)

// A dropinFile is an output file of jitter cyclictest or jitter oslat, the drop-in replacements for those tools. It is written when
// the run has ended.
type dropinFile struct {
	*files.File // nil if the user gave no file name
	render      func(io.Writer) error
}

// openDropinFile checks that the file called name can be written, and returns it with render, which will produce its contents. For
// an empty name it returns a dropinFile that writes nothing.
func openDropinFile(ctx context.Context, e env, name string, render func(io.Writer) error) (dropinFile, error) {
	if name == "" {
		return dropinFile{}, nil
	}
	file, err := files.Open(ctx, name, e.stdout)
	return dropinFile{file, render}, err
}

// writeDropinFiles writes every file, even if some fail.
func writeDropinFiles(outs ...dropinFile) (err error) {
	write := func(streams bool) {
		for _, out := range outs {
			if out.File != nil && out.IsStream() == streams {
				err = errors.Join(err, out.Write(out.render), out.Close())
			}
		}
	}
	allowExit := postponeExit()
	write(false)
	allowExit()
	write(true) // a write to a full pipe blocks, so streams are written once a signal may end the process again
	return err
}
