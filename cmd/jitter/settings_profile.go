package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/profile"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// profileFlag defines --profile in f. A profile is a TOML file whose keys are flags; see package profile.
func (s *settings) profileFlag(f flags) {
	f.define(setting{
		"profile", parsedValue(&s.profile, parseText, profile.Quoted, profile.Names()...),
		"settings from a TOML `file`, or one of " + strings.Join(profile.Names(), ", ") + "; flags override them",
	})
}

// profileForms returns every key that a profile may set, with the TOML types that the key accepts.
func profileForms() map[string]profile.Form {
	forms := map[string]profile.Form{}
	for _, row := range new(settings).table() {
		forms[row.name] = row.value.form
	}
	for _, name := range formatNames() {
		forms[name] = profile.Quoted
	}
	return forms
}

// applyProfile sets each flag of f from the profile, except flags that the command line set and flags listed in skipped.
func (s *settings) applyProfile(f flags, skipped ...string) error {
	if s.profile == "" {
		return nil
	}
	keys, err := profile.Load(s.profile, profileForms())
	if err != nil {
		return err
	}
	fromProfile, err := settingsOf(keys) // this checks every key, even one that this command does not use
	if err != nil {
		return err
	}
	var inapplicable []string
	if !f.Changed("method") {
		inapplicable = inapplicableFlags[fromProfile.Method].flags
	}
	if slices.Contains(inapplicable, "period") && f.Lookup("method") == nil {
		return fmt.Errorf("the profile %s is for the method %s, and %s measures only loops that sleep", s.profile, fromProfile.Method, f.Name())
	}
	skipped = slices.Concat(skipped, s.overriddenKeys(f, fromProfile), []string{"limit", "label"})
	for _, key := range keys {
		switch {
		case f.Lookup(key.Flag) == nil:
			s.unusedKeys = append(s.unusedKeys, key.Flag)
		case f.Changed(key.Flag) || slices.Contains(skipped, key.Flag):
		case slices.Contains(inapplicable, key.Flag):
			return key.Errorf("it means nothing to the method %s; leave it out", fromProfile.Method)
		default:
			if err := setFrom(f, key); err != nil {
				return err
			}
		}
	}
	s.addLimitsAndLabels(fromProfile)
	return nil
}

// settingsOf returns the settings that result from a profile's keys alone, without the command line.
func settingsOf(keys []profile.Setting) (*settings, error) {
	s := newSettings(0)
	f := newFlags("", "", "")
	s.measureFlags(f)
	for _, key := range keys {
		if err := setFrom(f, key); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// setFrom sets the flag in f that key names, as if the command line had given it.
func setFrom(f flags, key profile.Setting) error {
	flag := f.Lookup(key.Flag)
	for _, v := range key.Values {
		if err := flag.Value.Set(v); err != nil {
			return key.Errorf("%w", err)
		}
	}
	flag.Changed = true
	return nil
}

// overriddenKeys returns the profile keys to ignore because they conflict with a flag of another name. For example, --policy other
// overrides the key priority.
func (s *settings) overriddenKeys(f flags, fromProfile *settings) (keys []string) {
	if s.Policy == rt.Other {
		keys = append(keys, "priority")
	}
	if s.Priority > 0 && fromProfile.Policy == rt.Other {
		keys = append(keys, "policy")
	}
	if f.Changed("load") && len(s.loads) == 0 {
		keys = append(keys, "load-cpus")
	}
	if s.CStates == jitter.Keep {
		keys = append(keys, "exit-latency")
	}
	return append(keys, inapplicableFlags[s.Method].flags...)
}

// addLimitsAndLabels merges the profile's limits and labels into s. A --limit or --label flag replaces only the profile's entry
// with the same key, such as max.
func (s *settings) addLimitsAndLabels(fromProfile *settings) {
	overridden := func(l jitter.Limit) bool {
		return slices.ContainsFunc(s.Limits, func(given jitter.Limit) bool { return given.Key() == l.Key() })
	}
	s.Limits = append(slices.DeleteFunc(fromProfile.Limits, overridden), s.Limits...)
	maps.Copy(fromProfile.labels, s.labels)
	s.labels = fromProfile.labels
}
