//go:build !unix

package output

import (
	"io/fs"
	"os"
)

func copyOwner(*os.File, fs.FileInfo) {}
