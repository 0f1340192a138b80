package main

import (
	"errors"
	"strings"
	"testing"
	"time"
)

var _ = registerRole("seconds", func(d time.Duration) (figures, error) {
	if d == 0 {
		return nil, errors.New("no time")
	}
	return figures{"seconds": d.Seconds()}, nil
})

func TestAChildRunsItsRoleAndPrintsTheResult(t *testing.T) {
	p := &process{done: make(chan struct{})}
	p.err = runRole(&p.stdout, child("bench", "seconds", time.Minute).args[1:])
	close(p.done)
	var f figures
	if err := p.result(&f); err != nil || f["seconds"] != 60 {
		t.Errorf("got %v and error %v", f, err)
	}
}

func TestAChildThatFailsPrintsNothing(t *testing.T) {
	for _, args := range [][]string{nil, {"seconds"}, {"minutes", "1s"}, {"seconds", "soon"}, {"seconds", "0s"}} {
		var out strings.Builder
		if err := runRole(&out, args); err == nil || out.Len() > 0 {
			t.Errorf("%q: printed %q, with error %v", args, &out, err)
		}
	}
}
