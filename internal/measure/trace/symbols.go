package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
)

const kallsyms = "/proc/kallsyms"

// A symbolTable maps addresses to the names of the kernel's functions.
type symbolTable struct {
	starts []symbol // the start of each function, sorted by address
	names  string   // all the names, concatenated
}

// A symbol is a kernel function. Its name is symbolTable.names[from:to].
type symbol struct {
	address  uint64
	from, to uint32
}

// irqEntryFunctions are the outermost frames of an interrupt that arrived in kernel mode. The next frame is the interrupted code.
var irqEntryFunctions = []string{
	"asm_sysvec_apic_timer_interrupt", "asm_sysvec_reschedule_ipi", "asm_sysvec_hyperv_stimer0",
	"asm_fred_entrypoint_kernel", "apic_timer_interrupt", "el1h_64_irq", "el1_irq", "__irq_svc",
}

// ignoredPrefixes are the name prefixes, without leading underscores, of functions that do not tell what the kernel was doing. Lock
// functions are included, because a deferred interrupt arrives in the function that enables interrupts again.
var ignoredPrefixes = []string{
	"raw_spin_", "raw_read_", "raw_write_", "queued_spin_", "native_queued_spin_", "pv_queued_spin_", "raw_callee_save_", "rt_spin_",
	"rcu_read_", "preempt_count_", "local_bh_", "lock_acquire", "lock_release", "perf_trace_", "trace_", "traceiter_",
	"irqentry_", "irq_exit", "sysvec_", "asm_sysvec_", "common_interrupt", "asm_common_interrupt", "x86_indirect_", "x86_return_", "srso_",
}

func loadSymbols() (*symbolTable, error) {
	file, err := os.Open(kallsyms)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parseSymbols(file)
}

func parseSymbols(r io.Reader) (*symbolTable, error) {
	var starts []symbol
	var names []byte
	err := scanSymbols(r, func(name []byte, address uint64) bool {
		starts = append(starts, symbol{address, uint32(len(names)), uint32(len(names) + len(name))})
		names = append(names, name...)
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(starts, func(a, b symbol) int { return cmp.Compare(a.address, b.address) })
	return &symbolTable{slices.Clone(starts), string(names)}, nil
}

// scanSymbols reads lines such as "ffffffff81000000 T name<tab>[module]" from r, and calls visit for each function until visit
// returns false. It returns an error if the kernel hides all addresses.
func scanSymbols(r io.Reader, visit func(name []byte, address uint64) (more bool)) error {
	found := false
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		hex, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		kind, rest, _ := bytes.Cut(rest, []byte(" "))
		name, _, _ := bytes.Cut(rest, []byte("\t"))
		isPadding := bytes.HasPrefix(name, []byte("__pfx_"))
		address, err := strconv.ParseUint(string(hex), 16, 64)
		if err != nil || address == 0 || isPadding || !bytes.ContainsAny(kind, "tTwW") {
			continue
		}
		found = true
		name, _, _ = bytes.Cut(name, []byte(".")) // the compiler's suffixes, such as .isra.0
		if !visit(name, address) {
			break
		}
	}
	if lines.Err() == nil && !found {
		return errors.New(kallsyms + " hides its addresses, which need CAP_SYSLOG and kernel.kptr_restrict below 2")
	}
	return lines.Err()
}

// name returns the function that holds address, or "".
func (s *symbolTable) name(address uint64) string {
	const maxFunction = 64 << 10 // bytes; an address further than this from any symbol is in code that was loaded later
	i := sort.Search(len(s.starts), func(i int) bool { return s.starts[i].address > address }) - 1
	if i < 0 || address-s.starts[i].address > maxFunction {
		return ""
	}
	return s.names[s.starts[i].from:s.starts[i].to]
}

// interruptedFrames returns the frames of stack that belong to the interrupted code. There are none if that code ran in user mode.
func (s *symbolTable) interruptedFrames(stack []uint64) []uint64 {
	entry := slices.IndexFunc(stack, func(address uint64) bool { return slices.Contains(irqEntryFunctions, s.name(address)) })
	if entry < 0 {
		return nil
	}
	return stack[entry+1:]
}

// interruptedFunction returns the innermost function of the interrupted frames that has none of ignoredPrefixes.
func (s *symbolTable) interruptedFunction(stack []uint64) string {
	for _, address := range s.interruptedFrames(stack) {
		name := s.name(address)
		bare := strings.TrimLeft(name, "_")
		if !slices.ContainsFunc(ignoredPrefixes, func(prefix string) bool { return strings.HasPrefix(bare, prefix) }) {
			return name
		}
	}
	return ""
}

// interruptedFunctions returns the names of all the interrupted frames. They are copies, so a result does not keep the whole table alive.
func (s *symbolTable) interruptedFunctions(stack []uint64) (names []string) {
	for _, address := range s.interruptedFrames(stack) {
		names = append(names, strings.Clone(cmp.Or(s.name(address), "unknown")))
	}
	return names
}
