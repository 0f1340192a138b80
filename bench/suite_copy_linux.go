package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

var _ = register(suite{
	name:   "copy",
	about:  "a paced copy into a pipe, beside pv -L",
	rounds: 3,
	needs:  []need{needProgram("pv", "pv")},
	tables: []table{copyTable(100e3), copyTable(500e6)},
})

func copyTable(rate int64) table {
	row := func(name string, send copier) contender {
		return contender{name: name, inChild: func(d time.Duration) (figures, error) { return measureCopy(send, rate, d) }}
	}
	return table{
		title:      fmt.Sprintf("/dev/zero into a pipe at %g MB/s", float64(rate)/1e6),
		note:       "The gaps are between reads at the other end. CPU includes that reader.",
		columns:    []column{{"rate", percent}, {"longest gap", nanoseconds}, {"CPU", percent}},
		contenders: []contender{row("pace.NewWriter", copyWithPace), row("pv -L", copyWithPV)},
		targets:    []target{atLeast("rate", figure("pace.NewWriter", "rate"), 0.99, percent)},
	}
}

func copyWithPace(ctx context.Context, to, from *os.File, rate int64) error {
	pacer, err := pace.New(pace.Config{Rate: ticker.PerSecond(rate)})
	if err != nil {
		return err
	}
	_, err = io.Copy(pace.NewWriter(ctx, to, pacer), from)
	return err
}

func copyWithPV(ctx context.Context, to, from *os.File, rate int64) error {
	pv := exec.CommandContext(ctx, "pv", "-q", "-L", strconv.FormatInt(rate, 10))
	pv.Stdin = from
	pv.Stdout = to
	return pv.Run()
}

// A copier copies the file from to the file to, at rate bytes a second, until ctx ends.
type copier func(ctx context.Context, to, from *os.File, rate int64) error

// measureCopy runs send from /dev/zero into a pipe for d. It returns the rate at the reading end, as a fraction of rate, and the
// longest gap between two reads.
func measureCopy(send copier, rate int64, d time.Duration) (figures, error) {
	zero, err := os.Open("/dev/zero")
	if err != nil {
		return nil, err
	}
	defer zero.Close()
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	begin := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		defer w.Close()
		err := send(ctx, w, zero, rate)
		if ctx.Err() != nil {
			err = nil
		}
		ended <- err
	}()
	f := figures{}
	b := make([]byte, 1<<20)
	for last := begin; err == nil; last = time.Now() {
		var n int
		n, err = r.Read(b)
		if f["rate"] > 0 {
			f["longest gap"] = max(f["longest gap"], float64(time.Since(last)))
		}
		f["rate"] += float64(n) / float64(rate) / d.Seconds()
	}
	return f, <-ended
}
