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
func Read(name string, megabytes int64) (text []byte, err error) {
	if text, err = read(name, megabytes); err == nil {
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

func read(name string, megabytes int64) (_ []byte, err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	if limit := megabytes * 1e6; info.Size() <= limit {
		b.Grow(int(info.Size()) + bytes.MinRead)
		if n, err := b.ReadFrom(io.LimitReader(file, limit+1)); n <= limit {
			return b.Bytes(), err
		}
	}
	return nil, fmt.Errorf("the file is over the limit of %d MB", megabytes)
}
