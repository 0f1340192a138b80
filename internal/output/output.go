// Package output writes files so that a failed or killed run never harms what
// was there before.
package output

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A File is a destination that has been checked, but not yet touched.
type File struct {
	name   string    // as given
	path   string    // of a regular file, past any links
	stream io.Writer // for anything else
	close  func() error
	// inPlace marks a file that can be written but not replaced.
	inPlace bool
}

// Open checks that name can be written; "-" is stdout. For a named pipe it
// waits for a reader, or for ctx to end.
func Open(ctx context.Context, name string, stdout io.Writer) (*File, error) {
	f := &File{name: name, path: name}
	info, err := os.Stat(name)
	switch {
	case name == "-" || (err == nil && isFile(stdout, info)):
		return &File{name: "-", stream: stdout}, nil
	case name == "":
		return nil, errors.New("the file name is empty")
	case errors.Is(err, fs.ErrNotExist):
		for target, errLink := os.Readlink(name); errLink == nil; target, errLink = os.Readlink(f.path) {
			if dir, _ := filepath.Split(f.path); !filepath.IsAbs(target) {
				target = dir + target
			}
			f.path = target
		}
		err = f.probe()
	case err == nil:
		var file *os.File
		if file, err = openForWriting(ctx, name); err != nil {
			break
		}
		if !info.Mode().IsRegular() {
			return &File{name: name, stream: file, close: file.Close}, nil
		}
		_ = file.Close()
		if f.path, err = filepath.EvalSymlinks(name); err == nil {
			f.inPlace = f.probe() != nil
		}
	}
	if err != nil {
		return nil, f.fail(err)
	}
	return f, nil
}

func openForWriting(ctx context.Context, name string) (*os.File, error) {
	var file *os.File
	done := make(chan error, 1)
	go func() {
		var err error
		file, err = os.OpenFile(name, os.O_WRONLY, 0)
		done <- err
	}()
	select {
	case err := <-done:
		return file, err
	case <-ctx.Done():
		return nil, errors.New("interrupted while waiting for a reader")
	}
}

func isFile(w io.Writer, info fs.FileInfo) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	own, err := file.Stat()
	return err == nil && os.SameFile(own, info) && info.Name() != filepath.Base(os.DevNull)
}

func (f *File) fail(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path is often the temporary one
	}
	return fmt.Errorf("cannot write %s: %w", f.name, err)
}

func (f *File) createBeside() (*os.File, error) {
	dir, _ := filepath.Split(f.path)
	return os.OpenFile(fmt.Sprintf("%s.takt-%016x.tmp", dir, rand.Uint64()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (f *File) probe() error {
	tmp, err := f.createBeside()
	if err != nil {
		return err
	}
	return errors.Join(tmp.Close(), os.Remove(tmp.Name()))
}

// IsStdout reports whether the file is standard output.
func (f *File) IsStdout() bool { return f.name == "-" }

// Replaceable reports whether each Write replaces the last, atomically.
func (f *File) Replaceable() bool { return f.stream == nil && !f.inPlace }

// Same reports whether writing one of the two would clobber the other.
func (f *File) Same(other *File) bool {
	if f.stream != nil || other.stream != nil {
		return f.IsStdout() && other.IsStdout()
	}
	a, _ := filepath.Abs(f.path)
	b, _ := filepath.Abs(other.path)
	return a == b
}

// Clobbers reports whether writing would replace the named file.
func (f *File) Clobbers(name string) bool {
	own, errOwn := os.Stat(f.path)
	other, errOther := os.Stat(name)
	return errOwn == nil && errOther == nil && os.SameFile(own, other)
}

// Write makes what render writes the contents of the file.
func (f *File) Write(render func(io.Writer) error) (err error) {
	switch {
	case f.stream != nil:
		err = buffered(f.stream, render)
	case f.inPlace:
		err = f.overwrite(render)
	default:
		err = f.replace(render)
	}
	if err != nil {
		return f.fail(err)
	}
	return nil
}

func buffered(w io.Writer, render func(io.Writer) error) error {
	b := bufio.NewWriter(w)
	if err := render(b); err != nil {
		return err
	}
	return b.Flush()
}

func fill(file *os.File, render func(io.Writer) error) error {
	err := buffered(file, render)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (f *File) overwrite(render func(io.Writer) error) error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return fill(file, render)
}

func (f *File) replace(render func(io.Writer) error) error {
	tmp, err := f.createBeside()
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(tmp.Name()) }()
	if old, err := os.Stat(f.path); err == nil {
		copyOwner(tmp, old)
		_ = tmp.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	if err := fill(tmp, render); err != nil {
		return err
	}
	if os.Rename(tmp.Name(), f.path) != nil {
		// A file mounted into a container, or another's in a sticky directory.
		f.inPlace = true
		return f.overwrite(render)
	}
	return nil
}

// Close releases a pipe or a device.
func (f *File) Close() error {
	if f.close == nil {
		return nil
	}
	return f.close()
}
