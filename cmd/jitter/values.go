package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/profile"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A value says how a flag's text is parsed, and where the result is stored.
type value struct {
	set     func(text string) error // parses text and stores the result
	boolean *bool                   // the variable of a flag without an argument; if non-nil, set is unused
	form    profile.Form            // the TOML types that a profile may use for the value
	choices []string                // the values that shell completion offers
}

// parsedValue returns a value that converts its text with parse, and stores the result in *to.
func parsedValue[T any](to *T, parse func(string) (T, error), form profile.Form, choices ...string) value {
	set := func(text string) (err error) {
		*to, err = parse(text)
		return err
	}
	return value{set: set, form: form, choices: choices}
}

func durationValue(to *time.Duration) value {
	return parsedValue(to, units.ParseDuration, profile.Time)
}

func wordValue[T ~string](to *T, choices ...string) value {
	return parsedValue(to, parseWord[T], profile.Quoted, choices...)
}

func boolValue(to *bool) value { return value{boolean: to, form: profile.Bool} }

func cpuSetValue(to *rt.CPUSet) value { return parsedValue(to, parseCPUs, profile.Set, "all") }

// repeatedValue returns a value for a flag that may be given many times. add is called with the text of each occurrence.
func repeatedValue(add func(string) error, choices ...string) value {
	return value{set: add, form: profile.List, choices: choices}
}

func limitSetting(to *[]jitter.Limit) setting {
	add := func(text string) error {
		l, err := jitter.ParseLimit(text)
		*to = append(*to, l)
		return err
	}
	const usage = "a `bound` for every thread, or for one as in cpu3:max=50us, repeatable: " +
		"max=50us, p99.9=20us, missed=0, missed=0.1%, overruns=0, wake.max=30us, finish.max=80us, hardware.max=10us, duration=12h"
	return setting{"limit", repeatedValue(add), usage}
}

func verboseSetting(to *bool) setting {
	return setting{"verbose", boolValue(to), "print the whole report, with the worst spikes, the settings and the counters"}
}

func unitSetting(to *jitter.Nanos) setting {
	const usage = "the `unit` of a cyclictest histogram: us, or ns if it ran with -N (default us)"
	return setting{"unit", parsedValue(to, parseUnit, profile.Quoted, "us", "ns"), usage}
}

func parseText(s string) (string, error) {
	if strings.TrimSpace(s) == "" {
		return "", errors.New("the value is empty")
	}
	return s, nil
}

func parseWord[T ~string](s string) (T, error) {
	s, err := parseText(s)
	return T(strings.ToLower(strings.TrimSpace(s))), err
}

// parsePositive parses a duration. It rejects 0, which in a jitter.Config means that the setting is off.
func parsePositive(s string) (time.Duration, error) {
	d, err := units.ParseDuration(s)
	if err == nil && d == 0 {
		err = errors.New("it must be above zero")
	}
	return d, err
}

func parseCPUs(s string) (rt.CPUSet, error) {
	if s == "all" {
		return rt.AllowedCPUs()
	}
	cpus, err := rt.ParseCPUSet(s)
	if err == nil && len(cpus) == 0 {
		err = errors.New("the list is empty; write it like 0,2-5 or all")
	}
	return cpus, err
}

func parseSpin(s string) (time.Duration, error) {
	if s == "auto" {
		return ticker.SpinAuto, nil
	}
	return units.ParseDuration(s)
}

// parsePriority parses a real-time priority. It rejects 0, which in a jitter.Config means the default priority.
func parsePriority(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n == 0 || (rt.Config{Priority: n}).Validate() != nil {
		return 0, fmt.Errorf("%q is not a priority from 1 to 99; for none, use --policy other", s)
	}
	return n, nil
}

func parseUnit(s string) (jitter.Nanos, error) {
	switch s {
	case "ns":
		return jitter.Nanos(time.Nanosecond), nil
	case "us", "µs":
		return jitter.Nanos(time.Microsecond), nil
	}
	return 0, fmt.Errorf("%q is neither ns nor us", s)
}
