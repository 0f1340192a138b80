package machine

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/rt"
)

// An IRQ is a device interrupt that a driver uses.
type IRQ struct {
	Number  string
	Name    string    // the names of its handlers, joined by "+"
	Targets rt.CPUSet // the CPUs to which the interrupt is delivered now
}

// AffinityFile returns the file that lists the CPUs which the interrupt is allowed on.
func (i IRQ) AffinityFile() string { return "proc/irq/" + i.Number + "/smp_affinity_list" }

// DeviceIRQs returns the interrupts in use, in the order of their numbers.
func (r Root) DeviceIRQs() (irqs []IRQ) {
	for _, entry := range r.dirNames("proc/irq") {
		irq := IRQ{Number: entry}
		// An interrupt that a driver uses has a directory named after the driver.
		inside, _ := os.ReadDir(r.Path("proc/irq/" + entry))
		var names []string
		for _, file := range inside {
			if file.IsDir() {
				names = append(names, file.Name())
			}
		}
		if len(names) == 0 {
			continue
		}
		irq.Name = strings.Join(names, "+")
		irq.Targets = cpuSet(cmp.Or(r.text("proc/irq/"+entry+"/effective_affinity_list"), r.text(irq.AffinityFile())))
		if len(irq.Targets) > 0 {
			irqs = append(irqs, irq)
		}
	}
	slices.SortFunc(irqs, func(a, b IRQ) int { return cmp.Compare(parseCount(a.Number), parseCount(b.Number)) })
	return irqs
}

// managedQueue matches the queues of NVMe and virtio disks, whose drivers leave the affinity to the kernel.
var managedQueue = regexp.MustCompile(`^(nvme\d+q[1-9]|virtio\d+-req)`)

// Managed reports whether the kernel refuses to move irq. Recent kernels make the affinity file of a managed interrupt read-only. On
// older kernels, Managed has to go by the interrupt's name.
func (r Root) Managed(irq IRQ) bool {
	const ownerMayWrite = 0o200
	info, err := os.Stat(r.Path(irq.AffinityFile()))
	if err == nil && info.Mode()&ownerMayWrite == 0 {
		return true
	}
	return !r.release().atLeast(6, 12) && managedQueue.MatchString(irq.Name)
}

// SteersManagedIRQs reports whether the kernel was booted to keep managed interrupts (see [Root.Managed]) off
// all of cpus, where it can.
func (r Root) SteersManagedIRQs(cpus rt.CPUSet) bool {
	return strings.Contains(r.bootOption("isolcpus"), "managed_irq") && len(cpus.Without(r.CPUList("isolated"))) == 0
}

// Allowed returns the CPUs that irq is allowed on. The kernel may put off moving irq to those CPUs until irq next fires.
func (r Root) Allowed(irq IRQ) rt.CPUSet { return cpuSet(r.text(irq.AffinityFile())) }

func (r Root) irqs(cpus rt.CPUSet) Fact[IRQs] {
	var irqs IRQs
	for _, irq := range r.DeviceIRQs() {
		irqs.Total++
		if Overlap(irq.Targets, cpus) {
			irqs.OnCPUs++
		}
	}
	return Fact[IRQs]{Value: irqs, Known: irqs.Total > 0}
}
