//go:build !unix

package files

import "os"

// replace makes text the contents of the file at path. It is not atomic here, as renameio does not support Windows.
func replace(path string, text []byte) error { return os.WriteFile(path, text, 0o666) }

// checkReplace checks that a file can be created beside path.
func checkReplace(path string) error {
	temp, err := writeTemp(directory(path), ".jitter-*", []byte("\n"))
	if err != nil {
		return err
	}
	return os.Remove(temp)
}
