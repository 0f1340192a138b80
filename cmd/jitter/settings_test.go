package main

import (
	"reflect"
	"testing"

	"github.com/spf13/pflag"

	"github.com/takt/takt/cmd/jitter/internal/profile"
)

func TestProfileKeysAreTheMeasuringFlags(t *testing.T) {
	f := newFlags("", "", "")
	new(settings).measureFlags(f)
	f.VisitAll(func(flag *pflag.Flag) {
		if !profile.HasKey(flag.Name) {
			t.Errorf("--%s needs a field in profile.Profile", flag.Name)
		}
	})
	for field := range reflect.TypeFor[profile.Profile]().Fields() {
		if key, ok := field.Tag.Lookup("key"); ok && f.Lookup(key) == nil {
			t.Errorf("profile.Profile.%s has no flag in measureFlags", field.Name)
		}
	}
}
