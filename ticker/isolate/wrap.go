package isolate

import "github.com/takt/takt/ticker"

// Wrap returns a callback for [Child.Loop] that calls do, and reports the call to the
// parent's [Config.Recorder] under name. The callback does not allocate.
// For many tasks, see [Child.Group]. Without a Recorder, Wrap returns do.
func (c *Child[In, Out]) Wrap(name string, do func(ticker.Tick) error) func(ticker.Tick) error {
	t := c.sender
	if t == nil || do == nil {
		return do
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.wrap(t.newSource(name, false), do)
}

// A Group reports the calls of many tasks as if they were the calls of one task, as the Group of a jitter.Recorder does.
// Get one from [Child.Group]. It is safe for concurrent use.
type Group struct {
	sender *recordSender // nil without a Recorder
	source *source
}

// Group returns the job's group called name, and creates it on first use.
// The parent keeps one set of statistics for the whole group, and nothing for each task.
func (c *Child[In, Out]) Group(name string) *Group {
	t := c.sender
	if t == nil {
		return new(Group)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.groups[name] == nil {
		t.groups[name] = &Group{sender: t, source: t.newSource(name, true)}
	}
	return t.groups[name]
}

// Wrap is [Child.Wrap] for a task of the group. Use each returned callback for one task only. The callback takes under 200 bytes
// of memory until its task ends. If a task is never called, the recorded result cannot pass.
func (g *Group) Wrap(do func(ticker.Tick) error) func(ticker.Tick) error {
	if g.sender == nil || do == nil {
		return do
	}
	return g.sender.wrap(g.source, do)
}
