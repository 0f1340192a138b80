package isolate

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/takt/takt/rt"
)

// A request is the parent's first message to its child. A second request, whatever it holds, ends the job.
type request struct {
	Job       string
	Spin      time.Duration
	Thread    rt.Config
	Clock     rt.Clock
	Args      []string
	FileNames []string
	Layout    layout
}

// A message goes from the child to its parent.
type message struct {
	Kind   messageKind
	Label  label        // with taskWrapped
	Name   string       // with taskWrapped
	Tasks  []taskEnd    // with jobEnded
	Err    *copiedError // with jobEnded
	Signal string       // with jobEnded: the signal that ended the job, if the parent did not
}

type messageKind int

const (
	taskWrapped messageKind = iota
	jobStarted
	jobEnded
)

// A copiedError is a copy of an error from another process.
type copiedError struct {
	Text    string
	Wrapped []string // the identity of each error in its tree
	Errno   syscall.Errno
	Setting *copiedSetting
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

func identity(err error) string { return fmt.Sprintf("%T %v", err, err) }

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
