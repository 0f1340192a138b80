package main

import (
	"context"
	"errors"
	"io"

	"github.com/takt/takt/cmd/jitter/internal/files"
)

// A dropinFile is a file that jitter cyclictest or jitter oslat writes when its run has ended.
type dropinFile struct {
	*files.File // nil if none was asked for
	render      func(io.Writer) error
}

// openDropinFile checks that the file called name can be written. An empty name means that no file was asked for.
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
	write(true) // a pipe may be full, and must not hold up an exit
	return err
}
