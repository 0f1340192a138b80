//go:build !linux

package isolate

import (
	"context"
	"errors"
	"os"
)

// canSpawn is false on systems other than Linux, where every job runs in the calling process.
const canSpawn = false

func serveIfChild() {}

func spawn(context.Context, request, []*os.File, hooks) (*execution, error) {
	return nil, errors.ErrUnsupported
}
