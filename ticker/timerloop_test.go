package ticker

import (
	"context"
	"errors"
	"iter"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

// timerLoops are Ticks and Chan, in one form. Each returns when ctx ends or the body returns false.
var timerLoops = map[string]func(ctx context.Context, r Rate, body func(Tick) bool){
	"Ticks": func(ctx context.Context, r Rate, body func(Tick) bool) {
		for tick, err := range Ticks(ctx, r) {
			if !body(testenv.Must(tick, err)) {
				return
			}
		}
	},
	"Chan": func(ctx context.Context, r Rate, body func(Tick) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		ticks := testenv.Must(Chan(ctx, r))
		for more := true; more && ctx.Err() == nil; {
			select {
			case tick := <-ticks:
				more = body(tick)
			case <-ctx.Done():
			}
		}
	},
}

func TestTimerLoopsKeepTheGridOnVirtualTime(t *testing.T) {
	for name, loop := range timerLoops {
		synctest.Test(t, func(t *testing.T) {
			begin := GoTimers.Now()
			time.Sleep(3 * ms)
			var got [][3]int64 // due in milliseconds, the index, and those missed
			loop(t.Context(), Every(10*ms), func(k Tick) bool {
				got = append(got, [3]int64{k.Due.Sub(begin).Milliseconds(), k.Index, k.Missed})
				switch k.Index {
				case 0:
					time.Sleep(35 * ms)
				case 4:
					testenv.Check(t, k.Handle.SetRate(Every(time.Second)))
				}
				return len(got) < 4
			})
			if !slices.Equal(got, [][3]int64{{10, 0, 0}, {40, 3, 2}, {50, 4, 0}, {1050, 5, 0}}) {
				t.Errorf("%s: got %v", name, got)
			}
		})
	}
}

func TestTimerLoopsEndWithTheirContextOrTask(t *testing.T) {
	for name, loop := range timerLoops {
		for _, removes := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				var handles []*Handle
				loop(ctx, Every(time.Second), func(k Tick) bool {
					handles = append(handles, k.Handle)
					if removes {
						time.AfterFunc(ms, func() { _ = k.Handle.Remove() })
					} else {
						cancel()
						time.Sleep(time.Minute)
					}
					return true
				})
				synctest.Wait()
				if len(handles) != 1 || !errors.Is(handles[0].Shift(0), ErrEnded) {
					t.Errorf("%s, removing %v: %d ticks", name, removes, len(handles))
				}
			})
		}
	}
}

func TestChanRefusesABadRate(t *testing.T) {
	if _, err := Chan(t.Context(), Rate{}); err == nil || !strings.Contains(err.Error(), "above zero") {
		t.Error(err)
	}
}

func TestABodyMayPullAnIterator(t *testing.T) {
	next, stop := iter.Pull(slices.Values([]int{1, 2, 3}))
	defer stop()
	sum := 0
	for range Ticks(t.Context(), Every(ms)) {
		n, ok := next()
		if !ok {
			break
		}
		sum += n
	}
	if sum != 6 {
		t.Errorf("the sum is %d", sum)
	}
}

// Go ends the process if an iterator from another thread is pulled on a locked one.
func TestALoopLocksItsThreadOnVirtualTimeToo(t *testing.T) {
	const variable = "TAKT_PULL_IN_A_LOOP"
	pullIn := func(l *Loop) {
		next, _ := iter.Pull(slices.Values([]int{1}))
		at(l, 0, func() error {
			next()
			return Stop
		})
		_ = l.Run(context.Background())
	}
	switch os.Getenv(variable) {
	case "SimClock":
		pullIn(&Loop{Clock: NewSimClock(0)})
		return
	case "bubble":
		synctest.Test(t, func(*testing.T) { pullIn(new(Loop)) })
		return
	}
	for _, clock := range []string{"SimClock", "bubble"} {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+clock)
		out, err := cmd.CombinedOutput()
		if err == nil || !strings.Contains(string(out), "thread locking must match") {
			t.Errorf("%s: %v\n%.300s", clock, err, out)
		}
	}
}

func TestManyTimerLoopsChangeNothingInTheProcess(t *testing.T) {
	const loops = 3000 // the race detector allows 8128 goroutines
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd") // none where there is no /proc
		return len(open)
	}
	for name, loop := range timerLoops {
		threads, procs, open := pprof.Lookup("threadcreate").Count(), runtime.GOMAXPROCS(0), descriptors()
		ctx, cancel := context.WithCancel(t.Context())
		var ticked, ended sync.WaitGroup
		ticked.Add(loops)
		for i := range time.Duration(loops) {
			rate := Every(40*ms + i%2*i*7*time.Microsecond) // half of them share one
			ended.Go(func() {
				var calls, deadlines int64
				loop(ctx, rate, func(k Tick) bool {
					deadlines += 1 + k.Missed
					if rt.Now() < k.Due || k.Due%rt.Time(rate.Per) != 0 || k.Index != deadlines-1 {
						t.Errorf("%s: %+v after %d deadlines", name, k, deadlines)
					}
					calls++
					if calls == 3 {
						_ = k.Handle.SetRate(Every(time.Hour)) // it fails only once the test has ended the loop
						rate.Per = 1
						ticked.Done()
					}
					return true
				})
			})
		}
		ticked.Wait()
		moreThreads := pprof.Lookup("threadcreate").Count() - threads
		if moreThreads > procs+4 || runtime.GOMAXPROCS(0) != procs || descriptors() > open+3 {
			t.Errorf("%s: %d more threads, %d more descriptors, and %d Ps", name, moreThreads, descriptors()-open, runtime.GOMAXPROCS(0))
		}
		cancel()
		ended.Wait()
	}
}
