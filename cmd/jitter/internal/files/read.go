package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the named file as UTF-8, whichever byte-order mark it has; "-" is
// standard input. It refuses one of more than so many MB. Errors name the file.
func Read(name string, megabytes int64) ([]byte, error) {
	text, err := read(name, megabytes)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

func read(name string, megabytes int64) ([]byte, error) {
	if name == "-" {
		return readUpTo(os.Stdin, megabytes)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readUpTo(file, megabytes)
}

func readUpTo(file *os.File, megabytes int64) ([]byte, error) {
	limit := megabytes * 1_000_000
	tooLarge := fmt.Errorf("the file is over the limit of %d MB", megabytes)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, tooLarge
	}
	// A pipe has no size, so the limit applies to what is read too.
	var text bytes.Buffer
	text.Grow(int(info.Size()) + bytes.MinRead)
	n, err := text.ReadFrom(io.LimitReader(file, limit+1))
	if n > limit {
		return nil, tooLarge
	}
	return text.Bytes(), err
}
