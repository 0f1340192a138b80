package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
)

// openFeed makes a ring on each of o.CPUs, and opens the tracepoints that [Recorder.Follow] needs.
func (r *Recorder) openFeed(tracefs fs.FS, o Options) error {
	if userRegisters == (registerSet{}) {
		return fmt.Errorf("takt cannot read where a thread waits on %s", runtime.GOARCH)
	}
	r.feed = new(feed)
	filter, err := r.feed.findFunctions()
	if err != nil {
		return fmt.Errorf("a program's timers cannot be told from the kernel's: %w", err)
	}
	for _, cpu := range o.CPUs {
		r.rings = append(r.rings, &ring{cpu: cpu, allThreads: true})
	}
	owner := switches // the perf event that owns each ring's buffer
	owner.taskRecords = true
	owner.site = true
	if err := r.openRingOwners(tracefs, r.rings, owner, func(*ring) string { return "" }); err != nil {
		return err
	}
	if err := r.mapRings(feedRingSize(len(o.CPUs)), 0); err != nil {
		return err
	}
	err = r.openGroup(tracefs, group{points: feedPoints(runtime.GOARCH, filter)})
	if errors.Is(err, errNoField) {
		return fmt.Errorf("the kernel is older than Linux 4.16: %w", err)
	}
	if err != nil {
		return err
	}
	if len(r.feed.tick.tickAddresses) > 0 {
		if err := r.openGroup(tracefs, group{points: []tracepoint{r.feed.tick.tracepoint()}}); err != nil {
			return err
		}
	}
	for _, t := range optionalFeedPoints {
		err := r.openGroup(tracefs, group{points: []tracepoint{t}})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// startFeed starts each queue at its ring's head, which skips what was recorded while only some tracepoints were open.
func (r *Recorder) startFeed() {
	for _, g := range r.rings {
		r.feed.queues = append(r.feed.queues, &queue{ring: g, lastHead: g.head()})
	}
}

// findFunctions reads from /proc/kallsyms the addresses of the timer callbacks in timerUses, and the addresses that f.tick needs. It
// returns a perf filter that keeps only the timers with one of those callbacks, or "" to keep all timers.
func (f *feed) findFunctions() (filter string, err error) {
	file, err := os.Open(kallsyms)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var terms []string
	found := map[string]bool{} // a set and not a count, because a function's .cold part appears under the same name
	err = scanSymbols(file, func(name []byte, address uint64) bool {
		use := timerUses[string(name)]
		if use != 0 {
			f.functions = append(f.functions, timerFunction{address, use})
			terms = append(terms, fmt.Sprintf("function == %#x", address))
			found[string(name)] = true
		}
		f.tick.add(name, address)
		return len(found) < len(timerUses) || !f.tick.complete()
	})
	if err == nil && !found[sleepFunction] {
		err = fmt.Errorf("%s has no %s", kallsyms, sleepFunction)
	}
	if runtime.GOARCH == "arm" { // no filter: a pointer to a Thumb function differs from its address in the lowest bit
		return "", err
	}
	return strings.Join(terms, " || "), err
}
