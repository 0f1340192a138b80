package main

import (
	"maps"
	"testing"
)

func TestCrossCPUInterruptsGoByTheColumnsName(t *testing.T) {
	const text = "CPU0 CPU2\n LOC: 1 2 Local timer interrupts\n RES: 3 4 Rescheduling interrupts\n TLB: 5 6 TLB shootdowns"
	got := crossCPUInterrupts(text, 2)
	if !maps.Equal(got, figures{"reschedules": 4, "TLB shootdowns": 6}) {
		t.Errorf("CPU 2: %v", got)
	}
	got = crossCPUInterrupts(text, 1)
	if len(got) > 0 {
		t.Errorf("an offline CPU: %v", got)
	}
}
