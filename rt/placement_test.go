package rt

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
)

// A fakeKernel holds the affinity of each thread. Thread 1 is the main one.
type fakeKernel map[int]CPUSet

func (k fakeKernel) placement(allowed CPUSet) *placement {
	return &placement{
		mainTID: 1,
		threads: func() ([]int, error) { return slices.Sorted(maps.Keys(k)), nil },
		get:     func(tid int) (CPUSet, error) { return k[tid], nil },
		allowed: func() (CPUSet, error) { return allowed, nil },
		set: func(tid int, cpus CPUSet) error {
			if len(cpus) == 0 {
				cpus = allowed
			}
			cpus = cpus.Without(cpus.Without(allowed))
			if len(cpus) == 0 {
				return syscall.EINVAL
			}
			k[tid] = cpus
			return nil
		},
	}
}

func TestClaimsUndoInAnyOrder(t *testing.T) {
	all := CPUSet{0, 1, 2, 3, 4, 5}
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		k := fakeKernel{1: all, 2: all, 3: all, 4: all, 5: {0, 5}}
		p := k.placement(all)
		claims := []*claim{{tid: 1, exclusive: true}, {tid: 2, exclusive: true}, {tid: 3, cpus: CPUSet{2}}}
		for _, c := range claims {
			if err := p.add(c); err != nil {
				t.Fatal(err)
			}
			k[10+c.tid] = k[4] // a new thread inherits
		}
		for tid, want := range map[int]string{1: "5", 2: "4", 3: "2", 4: "0-3", 5: "0", 11: "0-3"} {
			if k[tid].String() != want {
				t.Fatalf("thread %d is on %v, want %s", tid, k[tid], want)
			}
		}
		random.Shuffle(len(claims), func(i, j int) { claims[i], claims[j] = claims[j], claims[i] })
		for i, c := range claims {
			if err := p.remove(c); err != nil {
				t.Fatal(err)
			}
			for _, left := range claims[i+1:] {
				if !slices.Equal(k[left.tid], left.cpus) || (left.exclusive && slices.Contains(k[c.tid], left.cpus[0])) {
					t.Fatalf("undoing %v disturbed %v: %v", c, left, k)
				}
			}
		}
		for tid, cpus := range k {
			want := map[bool]string{true: "0,5", false: "0-5"}[tid == 5]
			if cpus.String() != want {
				t.Fatalf("thread %d was left on %v, want %s", tid, cpus, want)
			}
		}
	}
}

func TestRefusedClaimChangesNothing(t *testing.T) {
	for name, c := range map[string]*claim{
		"every CPU":          {tid: 2, cpus: CPUSet{0, 1}, exclusive: true},
		"outside the cpuset": {tid: 2, cpus: CPUSet{7}, exclusive: true},
		"partly outside":     {tid: 2, cpus: CPUSet{1, 7}},
	} {
		k := fakeKernel{1: {0, 1}, 2: {0, 1}}
		refusal, ok := errors.AsType[*SettingError](k.placement(CPUSet{0, 1}).add(c))
		if !ok || refusal.Remedy == "" || k[1].String() != "0-1" || k[2].String() != "0-1" {
			t.Errorf("%s: got %v, and threads on %v", name, refusal, k)
		}
	}
}

func TestConfinementSkipsPinnedThreads(t *testing.T) {
	all := CPUSet{4, 5, 36, 37}
	k := fakeKernel{1: all, 2: all}
	p := k.placement(all)
	if err := errors.Join(p.add(&claim{cpus: CPUSet{4, 36}}), p.add(&claim{tid: 2, cpus: CPUSet{37}})); err != nil {
		t.Fatal(err)
	}
	if k[1].String() != "4,36" || k[2].String() != "37" {
		t.Errorf("threads are on %v", k)
	}
}
