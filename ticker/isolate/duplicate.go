package isolate

import (
	"errors"
	"fmt"
	"os"
)

// duplicateAll returns a duplicate of each of files. After an error it leaves no duplicate open.
func duplicateAll(files []*os.File) (copies []*os.File, err error) {
	for i, f := range files {
		duplicated, err := duplicate(f)
		if err != nil {
			closeAll(copies)
			return nil, fmt.Errorf("file %d, %s: %w", i, f.Name(), err)
		}
		copies = append(copies, duplicated)
	}
	return copies, nil
}

// duplicate returns a new File with a duplicate of f's descriptor. It avoids f.Fd, which would put f into blocking mode.
func duplicate(f *os.File) (*os.File, error) {
	conn, err := f.SyscallConn()
	if err != nil {
		return nil, err
	}
	var copied uintptr
	var errCopy error
	err = conn.Control(func(fd uintptr) { copied, errCopy = duplicateDescriptor(fd) })
	if err := errors.Join(err, errCopy); err != nil {
		return nil, err
	}
	return os.NewFile(copied, f.Name()), nil
}
