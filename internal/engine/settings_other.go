//go:build !linux

package engine

type settingsScratch struct{}

func (*settingsScratch) read(*ThreadSettings, bool) {}
