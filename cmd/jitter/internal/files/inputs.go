package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// Inputs names the files that a command reads; "-" is standard input.
type Inputs []string

// CheckStdout returns an error if stdout is redirected to one of the inputs.
func (in Inputs) CheckStdout(stdout io.Writer) error {
	file, ok := stdout.(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		return nil //nolint:nilerr // writing to it will fail too, and say why
	}
	if err := in.check(info); err != nil {
		return fmt.Errorf("cannot write to standard output: %w", err)
	}
	return nil
}

// check returns an error if destination is an input under any name, or the file that standard input is redirected from.
func (in Inputs) check(destination fs.FileInfo) error {
	if !destination.Mode().IsRegular() { // a terminal may be both an input and an output
		return nil
	}
	i := slices.IndexFunc(in, func(name string) bool { return name != "-" && isInfoOf(destination, name) })
	if i >= 0 {
		return fmt.Errorf("that would overwrite %s, which is being read", in[i])
	}
	if isOpenOn(os.Stdin, destination) {
		return errors.New("that would overwrite the file on standard input")
	}
	return nil
}

// isInfoOf reports whether info describes the named file.
func isInfoOf(info fs.FileInfo, name string) bool {
	named, err := os.Stat(name)
	return err == nil && os.SameFile(info, named)
}
