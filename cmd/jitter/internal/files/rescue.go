package files

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// SaveFallback writes the output of render to a new file, and returns the file's path. It tries each of dirs in turn until the
// write succeeds. pattern is as for [os.CreateTemp].
func SaveFallback(dirs []string, pattern string, render func(io.Writer) error) (path string, err error) {
	var text bytes.Buffer
	if err := render(&text); err != nil {
		return "", err
	}
	for _, dir := range dirs {
		path, err = writeTemp(dir, pattern, text.Bytes())
		if err == nil {
			break
		}
	}
	return path, err
}

// writeTemp writes text to a new file from [os.CreateTemp], and returns its path. After an error, no file is left.
func writeTemp(dir, pattern string, text []byte) (string, error) {
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return "", err
	}
	if err := errors.Join(setContents(file, text), file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}
