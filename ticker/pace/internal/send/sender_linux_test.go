package send

import (
	"math"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

// A pipeSender is a Sender that writes to a pipe, on virtual time.
type pipeSender struct {
	*Sender
	t    *testing.T
	r, w *os.File
}

func newPipeSender(t *testing.T, slots int) pipeSender {
	r, w, err := os.Pipe()
	testenv.Check(t, err)
	out := testenv.Must(OpenOutput(w))
	t.Cleanup(func() { _, _, _ = out.Close(), r.Close(), w.Close() }) // the test may have closed some
	return pipeSender{NewSender(out, slots, 1<<10), t, r, w}
}

func (r pipeSender) push(list *MessageList, due int64, text string) bool {
	return testenv.Must(r.Push(list, due, []byte(text), netip.AddrPort{}))
}

// expect steps to now, and checks what was written and when the next message is due.
func (r pipeSender) expect(now int64, want string, wantNext int64) {
	r.t.Helper()
	next, _ := r.Step(now)
	testenv.Must(r.w.WriteString(".")) // so that the read never waits
	buffer := make([]byte, 100)
	got := string(buffer[:testenv.Must(r.r.Read(buffer))-1])
	if got != want || next != wantNext {
		r.t.Errorf("at %d it wrote %q and is next due at %d, want %q and %d", now, got, next, want, wantNext)
	}
}

func TestListsMergeByTimeAndKeepTheirOrder(t *testing.T) {
	r := newPipeSender(t, 8)
	var small, capital MessageList
	r.push(&small, 10, "a")
	r.push(&small, 40, "b")
	r.push(&small, 20, "c") // it waits for b
	r.push(&capital, 30, "A")
	r.expect(9, "", 10)
	r.expect(30, "aA", 40)
	r.expect(45, "bc", math.MaxInt64)
	var late []int64
	r.Reap(func(m *Message) { late = append(late, m.Late) })
	if !slices.Equal(late, []int64{20, 0, 5, 25}) || r.Backlog() != (Backlog{}) {
		t.Errorf("they were late by %v, and %+v is left", late, r.Backlog())
	}
}

func TestAMessageThatIsTooLateExpires(t *testing.T) {
	r := newPipeSender(t, 8)
	r.MaxLate = 10
	r.push(new(MessageList), 9, "a")
	r.push(new(MessageList), 10, "b")
	r.expect(20, "b", math.MaxInt64)
	var outcomes []Outcome
	r.Reap(func(m *Message) { outcomes = append(outcomes, m.Outcome) })
	if !slices.Equal(outcomes, []Outcome{Expired, Sent}) {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

func TestWithdrawTakesBackOnlyWhatIsUnsent(t *testing.T) {
	r := newPipeSender(t, 3)
	var list, other MessageList
	r.push(&list, 10, "a")
	r.push(&list, 20, "b")
	r.push(&other, 30, "A")
	if r.push(&other, 40, "B") {
		t.Error("a fourth message found a slot")
	}
	r.expect(10, "a", 20)
	n := r.Withdraw(&list)
	if n != 1 {
		t.Errorf("withdrew %d", n)
	}
	r.expect(30, "A", math.MaxInt64)
	reaped := 0
	r.Reap(func(*Message) { reaped++ })
	if reaped != 2 || len(r.producer.free) != 3 {
		t.Errorf("reaped %d, and %d slots are free", reaped, len(r.producer.free))
	}
}

func TestFinishEndsAfterTheLastMessage(t *testing.T) {
	r := newPipeSender(t, 1)
	r.push(new(MessageList), 10, "a")
	r.Finish()
	_, more := r.Step(9)
	if !more {
		t.Error("it ended with a message left")
	}
	_, more = r.Step(10)
	if more || r.Unfinished() != nil {
		t.Errorf("after the last message: more %v, unfinished %+v", more, r.Unfinished())
	}
}

func TestAnErrorEndsAStream(t *testing.T) {
	r := newPipeSender(t, 1)
	testenv.Check(t, r.r.Close())
	r.push(new(MessageList), 10, "a")
	_, more := r.Step(10)
	m := r.Unfinished()
	if more || m == nil || m.Errno != syscall.EPIPE {
		t.Errorf("more %v, unfinished %+v", more, m)
	}
}
