package isolate

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/takt/takt/rt"
)

// A request is the parent's first message to its child, and says which job to run and how. A second request, whatever it holds,
// ends the job. Requests and messages go through pipes, encoded with gob.
type request struct {
	Job       string
	Spin      time.Duration
	Thread    rt.Config
	Clock     rt.Clock
	Args      []string
	FileNames []string
	Layout    layout
}

// A message goes from the child to its parent. Its Kind says which other fields are set.
type message struct {
	Kind   messageKind
	Label  label        // taskWrapped: the label of the new wrapper or group
	Name   string       // taskWrapped: the name of the new wrapper or group
	Tasks  []taskEnd    // jobEnded: the final state of the recorded tasks and groups
	Err    *copiedError // jobEnded: the job's error, or nil
	Signal string       // jobEnded: the signal that ended the job; empty if none did, or the parent ended it
}

type messageKind int

const (
	taskWrapped messageKind = iota // the job has called Child.Wrap, or made a Group
	jobStarted                     // setup has run, and the loop's thread has its settings
	jobEnded                       // the last message, sent after the deferred functions have run
)

// A copiedError is a copy of an error from another process.
type copiedError struct {
	Text    string
	Wrapped []string       // the identity of each error in the original's tree, for Is
	Errno   syscall.Errno  // the first Errno in that tree, or 0
	Setting *copiedSetting // the first rt.SettingError in that tree, or nil
}

// A copiedSetting is a copy of an [rt.SettingError].
type copiedSetting struct {
	Setting, Remedy string
	Err             *copiedError
}

func copyError(err error) *copiedError {
	if err == nil {
		return nil
	}
	c := &copiedError{Text: err.Error(), Wrapped: identities(err)}
	c.Errno, _ = errors.AsType[syscall.Errno](err)
	refusal, ok := errors.AsType[*rt.SettingError](err)
	if ok && refusal.Err != nil {
		c.Setting = &copiedSetting{refusal.Setting, refusal.Remedy, copyError(refusal.Err)}
	}
	return c
}

// identity returns the type and text of err. Errors from two processes count as equal if their identities are.
func identity(err error) string { return fmt.Sprintf("%T %v", err, err) }

// identities returns the identity of err and of every error that it wraps.
func identities(err error) []string {
	if err == nil {
		return nil
	}
	all := []string{identity(err)}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return append(all, identities(errors.Unwrap(err))...)
	}
	for _, part := range joined.Unwrap() {
		all = append(all, identities(part)...)
	}
	return all
}

func (c *copiedError) Error() string { return c.Text }

func (c *copiedError) Is(target error) bool { return slices.Contains(c.Wrapped, identity(target)) }

func (c *copiedError) Unwrap() (causes []error) {
	if c.Setting != nil {
		causes = append(causes, &rt.SettingError{Setting: c.Setting.Setting, Err: c.Setting.Err, Remedy: c.Setting.Remedy})
	}
	if c.Errno != 0 {
		causes = append(causes, c.Errno)
	}
	return causes
}
