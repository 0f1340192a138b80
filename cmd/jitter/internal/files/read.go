package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the contents of the named file, decoded and limited in size as by [Stream].
func Read(name string, maxMegabytes int64) (text []byte, err error) {
	err = Stream(name, maxMegabytes, func(file io.Reader) error {
		text, err = io.ReadAll(file)
		return err
	})
	return text, err
}

// Stream calls use with the named file, decoded to UTF-8 if it has a byte-order mark; "-" is
// standard input. It refuses a file larger than maxMegabytes. Errors name the file.
func Stream(name string, maxMegabytes int64, use func(io.Reader) error) error {
	err := stream(name, maxMegabytes, use)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func stream(name string, maxMegabytes int64, use func(io.Reader) error) (err error) {
	file := os.Stdin
	if name != "-" {
		file, err = os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
	}
	limit := maxMegabytes * 1_000_000
	tooLarge := fmt.Errorf("the file is over the limit of %d MB", maxMegabytes)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() > limit {
		return tooLarge
	}
	// A pipe has no size, so the limit applies to what is read too.
	limited := &io.LimitedReader{R: file, N: limit + 1}
	err = use(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if limited.N == 0 {
		return tooLarge
	}
	return err
}
