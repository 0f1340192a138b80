package machine

import (
	"strconv"
	"strings"
)

// A Stat is the stat file of a process or a thread, in /proc.
type Stat struct {
	ID     int // the PID or thread ID
	Name   string
	State  byte     // the state's letter, such as R for running or Z for zombie
	fields []string // the fields after the name; the first is the state
}

// stateField is the number of the first field after the name.
const stateField = 3

// ParseStat parses a stat file, and reports whether it has the field numbered last. Fields are numbered as in proc_pid_stat(5).
func ParseStat(text string, last int) (Stat, bool) {
	from, to := strings.Index(text, " ("), strings.LastIndexByte(text, ')') // the name itself may contain " (" and ")"
	fields := strings.Fields(text[to+1:])
	if from < 0 || to < from || len(fields) <= last-stateField {
		return Stat{}, false
	}
	id, err := strconv.Atoi(text[:from])
	return Stat{ID: id, Name: text[from+2 : to], State: fields[0][0], fields: fields}, err == nil
}

// Field returns field n, or -1 if the field is not a non-negative number. n must not exceed the argument last of [ParseStat].
func (s Stat) Field(n int) int64 { return parseCount(s.fields[n-stateField]) }
