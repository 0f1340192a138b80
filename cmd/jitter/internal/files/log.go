package files

import (
	"io"
	"os"
)

// A Log is an output file that is written incrementally, so that it can be read before it is complete.
type Log struct {
	file    *File
	to      io.Writer // the destination of Append: regular, or the stream of file
	regular *os.File  // the open regular file; nil for a pipe, a device or standard output
	size    int64     // the number of bytes appended successfully
}

// Log truncates the file, and returns a Log that appends to it. Use it in place of [File.Write] and [File.Close].
func (f *File) Log() (*Log, error) {
	if f.stream != nil {
		return &Log{file: f, to: f.stream}, nil
	}
	regular, err := os.Create(f.path)
	if err != nil {
		return nil, f.wrapError(err)
	}
	return &Log{file: f, to: regular, regular: regular}, nil
}

// Append writes piece. If a regular file has no room for the whole piece, Append removes the part that it wrote.
func (l *Log) Append(piece []byte) error {
	if _, err := l.to.Write(piece); err != nil {
		if l.regular != nil {
			_ = l.regular.Truncate(l.size) // the write's error is the one to report
		}
		return l.file.wrapError(err)
	}
	l.size += int64(len(piece))
	return nil
}

// Close releases the file.
func (l *Log) Close() error {
	if l.regular == nil {
		return l.file.Close()
	}
	if err := l.regular.Close(); err != nil {
		return l.file.wrapError(err)
	}
	return nil
}
