//go:build !linux

package wait

import (
	"time"

	"github.com/takt/takt/internal/nosplit"
)

func (*ShortSleeper) sleep(t int64, _ bool) { time.Sleep(time.Duration(t - nosplit.Now())) }
