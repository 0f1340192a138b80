//go:build !linux

package isolate

import (
	"context"
	"errors"
	"os"
)

// Here every job runs in the calling process.
const canSpawn = false

func serveIfChild() {}

func spawn(context.Context, request, []*os.File, hooks) (*execution, error) {
	return nil, errors.ErrUnsupported
}
