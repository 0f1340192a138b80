package main

// An arch describes how to emulate a guest of one CPU architecture.
type arch struct {
	name        string   // the GOARCH, which is also Debian's name for the architecture
	qemu        string   // the name of the emulator's program
	qemuPackage string   // the Debian package that has the emulator
	hardware    []string // the emulator's options for the board, and for a second serial port on the device "output"
	arguments   string   // the kernel arguments that only this architecture needs
	outputPort  string   // the guest's name for the second serial port, which carries the tests' output
}

var arches = []arch{
	{
		name:        "amd64",
		qemu:        "qemu-system-x86_64",
		qemuPackage: "qemu-system-x86",
		hardware:    []string{"-cpu", "max", "-serial", "chardev:output"},
		// The clocksource watchdog would interrupt each isolated CPU every two seconds.
		arguments:  "console=ttyS0 tsc=nowatchdog",
		outputPort: "ttyS1",
	},
	{
		name:        "arm64",
		qemu:        "qemu-system-aarch64",
		qemuPackage: "qemu-system-arm",
		// A newer CPU has pointer authentication, which is slow to emulate. The board has only one serial port.
		hardware:   []string{"-machine", "virt", "-cpu", "cortex-a72", "-device", "pci-serial,chardev=output"},
		arguments:  "console=ttyAMA0",
		outputPort: "ttyS0",
	},
}
