// Package files reads the text files that users name. It writes files so that a
// failed or killed run never harms what was there before.
package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A File is an output file that [Open] has checked, but has not changed. It is either a regular file, or a stream: a pipe, a device
// or standard output.
type File struct {
	name    string       // the name that the user gave, or "-" for standard output
	path    string       // the path of a regular file, with symlinks resolved
	inPlace bool         // the regular file cannot be replaced by a rename, so it must be overwritten
	stream  io.Writer    // the open stream; nil for a regular file
	close   func() error // closes stream; nil if there is nothing to close
}

// Open checks that the file called name can be written and is none of inputs, the files that the command reads. The name "-" means
// stdout. For a named pipe, Open waits for a reader, or for ctx to end.
func Open(ctx context.Context, name string, stdout io.Writer, inputs ...string) (*File, error) {
	f := &File{name: name, path: name}
	info, err := os.Stat(name)
	switch {
	case name == "-" || (err == nil && isOpenOn(stdout, info)):
		return &File{name: "-", stream: stdout}, Inputs(inputs).CheckStdout(stdout)
	case name == "":
		return nil, errors.New("the file name is empty")
	case errors.Is(err, fs.ErrNotExist):
		f.path = followDanglingLinks(name)
		err = checkReplace(f.path)
	case err == nil:
		err = f.openExisting(ctx, info, inputs)
	}
	if err != nil {
		return nil, f.wrapError(err)
	}
	return f, nil
}

// followDanglingLinks returns the path at which writing to a missing file would create it.
// The links cannot form a loop: os.Stat would have reported that instead of a missing file.
func followDanglingLinks(path string) string {
	for {
		target, err := os.Readlink(path)
		if err != nil {
			return path
		}
		if !filepath.IsAbs(target) {
			target = directory(path) + target
		}
		path = target
	}
}

// openExisting opens the existing file that info describes. A pipe or a device is kept open. For a regular file, openExisting only
// finds out whether the file can be replaced.
func (f *File) openExisting(ctx context.Context, info fs.FileInfo, inputs Inputs) error {
	if err := inputs.check(info); err != nil {
		return err
	}
	file, err := openForWriting(ctx, f.name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		f.path = ""
		f.stream = file
		f.close = file.Close
		return nil
	}
	_ = file.Close()
	f.path, err = filepath.EvalSymlinks(f.name)
	if err != nil {
		return err
	}
	err = checkReplace(f.path)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.ENAMETOOLONG) {
		return err
	}
	f.inPlace = err != nil
	return nil
}

func openForWriting(ctx context.Context, name string) (*os.File, error) {
	file, err := UnlessInterrupted(ctx, func() (*os.File, error) { return os.OpenFile(name, os.O_WRONLY, 0) })
	if errors.Is(err, errInterrupted) {
		err = fmt.Errorf("%w while waiting for a reader", err)
	}
	return file, err
}

// isOpenOn reports whether w is open on the file that info describes. The null device does not count.
func isOpenOn(w io.Writer, info fs.FileInfo) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	own, err := file.Stat()
	return err == nil && os.SameFile(own, info) && info.Name() != filepath.Base(os.DevNull)
}

// wrapError returns err, prefixed with the file's name.
func (f *File) wrapError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // drop the error's path, which is often that of the temporary file
	}
	return fmt.Errorf("cannot write %s: %w", f.name, err)
}

// directory returns the directory that holds path, ending in a separator. It is not
// cleaned, since that would change the meaning of ".." after a link.
func directory(path string) string {
	dir, _ := filepath.Split(path)
	return cmp.Or(dir, "."+string(filepath.Separator))
}

// IsStream reports whether the file is a pipe, a device or standard output. Writing to those may block.
func (f *File) IsStream() bool { return f.stream != nil }

// IsStdout reports whether the file is standard output.
func (f *File) IsStdout() bool { return f.name == "-" }

// Replaceable reports whether [File.Write] replaces the file's contents atomically.
func (f *File) Replaceable() bool { return f.stream == nil && !f.inPlace }

// Same reports whether writing f would overwrite other.
func (f *File) Same(other *File) bool {
	if f.stream != nil || other.stream != nil {
		return f.IsStdout() && other.IsStdout()
	}
	if filepath.Base(f.path) == filepath.Base(other.path) && sameFile(directory(f.path), directory(other.path)) {
		return true // even if it does not exist yet
	}
	return sameFile(f.path, other.path)
}

func sameFile(a, b string) bool {
	info, err := os.Stat(a)
	return err == nil && isInfoOf(info, b)
}

// Write sets the contents of the file to the output of render.
func (f *File) Write(render func(io.Writer) error) error {
	var text bytes.Buffer // render first, so that the temporary file exists only briefly; a kill would leave it behind
	err := render(&text)
	if err == nil {
		err = f.write(text.Bytes())
	}
	if err != nil {
		return f.wrapError(err)
	}
	return nil
}

func (f *File) write(text []byte) error {
	switch {
	case f.stream != nil:
		_, err := f.stream.Write(text)
		return err
	case f.inPlace:
		return overwrite(f.path, text)
	}
	err := replace(f.path, text)
	if _, ok := errors.AsType[*os.LinkError](err); ok {
		// A rename cannot replace a file that is mounted into a container, or that another user owns in a sticky directory.
		return overwrite(f.path, text)
	}
	return err
}

// Close releases a pipe or a device.
func (f *File) Close() error {
	if f.close == nil {
		return nil
	}
	return f.close()
}
