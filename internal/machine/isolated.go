package machine

import (
	"os"
	"slices"

	"github.com/takt/takt/rt"
)

const cgroupDir = "sys/fs/cgroup/"

// Isolated returns the online CPUs that the scheduler leaves alone, by isolcpus or by a cpuset partition.
func (r Root) Isolated() rt.CPUSet {
	isolated := slices.Concat(r.CPUList("isolated"), r.partitionCPUs())
	online := r.CPUList("online")
	if len(online) == 0 {
		return isolated.Without(nil) // sorted
	}
	return Common(isolated, online)
}

func (r Root) isolated() Fact[CPUs] {
	cpus := r.Isolated()
	return Fact[CPUs]{Value: CPUs(cpus), Known: len(cpus) > 0 || r.cpuListFact("isolated").Known}
}

// partitionCPUs returns the CPUs of the isolated cpuset partitions. Linux 6.8 and later list them in one file.
func (r Root) partitionCPUs() rt.CPUSet {
	text, readable := r.Text(cgroupDir + "cpuset.cpus.isolated")
	if readable {
		return cpuSet(text)
	}
	return r.partitionCPUsBelow(cgroupDir)
}

// partitionCPUsBelow returns the CPUs of the isolated partitions under dir. On the kernels that need this search, the parent of a partition
// is a partition too.
func (r Root) partitionCPUsBelow(dir string) (cpus rt.CPUSet) {
	entries, _ := os.ReadDir(r.Path(dir))
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		child := dir + entry.Name() + "/"
		switch r.text(child + "cpuset.cpus.partition") {
		case "isolated":
			cpus = append(cpus, cpuSet(r.text(child+"cpuset.cpus.effective"))...)
			fallthrough
		case "root":
			cpus = append(cpus, r.partitionCPUsBelow(child)...)
		}
	}
	return cpus
}
