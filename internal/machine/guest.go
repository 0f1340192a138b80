package machine

import (
	"os"
	"regexp"
	"slices"
	"strings"
)

// hypervisorProduct matches the DMI vendors and products that only guests have. Hyper-V's product is "Virtual Machine".
// Google's and Alibaba's are left out, because their bare-metal machines have them too.
var hypervisorProduct = regexp.MustCompile(`QEMU|KVM|VMware|VirtualBox|Virtual Machine|^Xen |Parallels|Apple Virtualization|` +
	`OpenStack|KubeVirt|BHYVE|Cloud Hypervisor|crosvm|Hetzner vServer|DigitalOcean Droplet`)

// guest returns whether the machine is virtual. info holds the fields of /proc/cpuinfo, and product is the DMI vendor and product.
// No single sign marks every ARM guest, so on ARM the answer is unknown if none of the signs is present.
func (r Root) guest(info map[string]string, product string) Fact[Guest] {
	flags := Words(strings.Fields(info["flags"]))
	instanceType, onEC2 := strings.CutPrefix(product, "Amazon EC2 ")
	switch {
	case flags.Has("hypervisor"), r.text("sys/hypervisor/type") != "", hypervisorProduct.MatchString(product):
		return known(Guest(true))
	case len(flags) > 0: // only x86 lists flags, and on x86 every guest has the hypervisor flag
		return known(Guest(false))
	case onEC2:
		return known(Guest(!strings.Contains(instanceType, ".metal")))
	case r.virtualDeviceTree(), r.firmwareIsAHypervisor(), r.hasStealTime():
		return known(Guest(true))
	}
	return Fact[Guest]{}
}

// virtualDeviceTree reports whether the device tree names a hypervisor, or the virtual board of QEMU, Firecracker and others.
func (r Root) virtualDeviceTree() bool {
	boards := strings.Split(r.text("proc/device-tree/compatible"), "\x00")
	return slices.Contains(boards, "linux,dummy-virt") || r.exists("proc/device-tree/hypervisor")
}

// firmwareIsAHypervisor reports whether ACPI tells the kernel to start CPUs with hypervisor calls. Only root can read the table.
func (r Root) firmwareIsAHypervisor() bool {
	const (
		armBootFlags = 129 // the offset of ARM_BOOT_ARCH in the FADT
		psciUseHVC   = 1 << 1
	)
	table, _ := os.ReadFile(r.Path("sys/firmware/acpi/tables/FACP"))
	return len(table) > armBootFlags && table[armBootFlags]&psciUseHVC != 0
}

// hasStealTime reports whether a host has ever kept one of the CPUs waiting.
func (r Root) hasStealTime() bool {
	const steal = 8 // the column of steal time in /proc/stat
	allCPUs, _, _ := strings.Cut(r.text("proc/stat"), "\n")
	fields := strings.Fields(allCPUs)
	return len(fields) > steal && parseCount(fields[steal]) > 0
}
