package files

import (
	"errors"
	"os"
)

// overwrite writes text over the existing file at path. It is for a file that cannot be replaced by a rename.
func overwrite(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(setContents(file, text), file.Close())
}

// setContents makes text the contents of file. It writes the part beyond the file's end first, so that
// the old contents survive if the disk is full.
func setContents(file *os.File, text []byte) error {
	old, err := file.Stat()
	if err != nil {
		return err
	}
	size := int64(len(text))
	overlap := min(old.Size(), size)
	if _, err := file.WriteAt(text[overlap:], overlap); err != nil {
		_ = file.Truncate(old.Size()) // the write's error is the one to report
		return err
	}
	if _, err := file.WriteAt(text[:overlap], 0); err != nil {
		return err
	}
	if err := file.Truncate(size); err != nil {
		return err
	}
	return file.Sync()
}
