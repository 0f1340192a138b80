package pace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// steppedQueue returns a queue to a UDP receiver, on a stepped clock that reads 0.
func steppedQueue(t *testing.T, c QueueConfig) (*Queue, *ticker.SimClock, *net.UDPConn) {
	receiver, address := listen(t)
	clock := ticker.NewSteppedClock(0)
	c.Clock = clock
	q := testenv.Must(NewQueue(dial(t, address), c))
	t.Cleanup(func() { _ = q.Close(t.Context()) }) // the context has ended by then
	return q, clock, receiver
}

func TestQueueNowReadsItsClock(t *testing.T) {
	q, clock, receiver := steppedQueue(t, QueueConfig{})
	clock.Step(time.Minute)
	testenv.Check(t, q.SendAt(t.Context(), q.Now().Add(time.Second), []byte{7}))
	clock.Step(time.Second - 1)
	early := q.Stats().Sent
	clock.Step(1)
	if early != 0 || receive(receiver)[0] != 7 {
		t.Errorf("%d were sent early", early)
	}
}

// fill queues messages for a time until the stream has no room, and returns how many.
func fill(s *Stream, due rt.Time) (n int) {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	for {
		pause, err := s.push(due, []byte{0}, netip.AddrPort{})
		if pause != noWait || err != nil {
			return n
		}
		n++
	}
}

func TestStreamsMergeAsAModelDoes(t *testing.T) {
	type message struct {
		at     rt.Time
		stream int
		id     byte
	}
	receiver, address := listen(t)
	conn := dial(t, address)
	testenv.Property(t, func(r *rapid.T) {
		clock := ticker.NewSteppedClock(0)
		q := testenv.Must(NewQueue(conn, QueueConfig{Clock: clock}))
		streams := []*Stream{q.defaultStream, q.NewStream(), q.NewStream(), q.NewStream()}
		var model []message
		var want Stats
		step := func(d time.Duration) {
			clock.Step(d)
			slices.SortStableFunc(model, func(a, b message) int { return cmp.Compare(a.at, b.at) })
			for ; len(model) > 0 && model[0].at <= clock.Now(); model = model[1:] {
				want.Sent++
				got := receive(receiver)
				if got[0] != model[0].id {
					r.Fatalf("got message %d, want %+v", got[0], model[0])
				}
			}
			s := q.Stats()
			if s.Sent != want.Sent || s.Withdrawn != want.Withdrawn || s.Unsent != int64(len(model)) {
				r.Fatalf("at %d: %+v; want %+v and %d unsent", clock.Now(), s, want, len(model))
			}
		}
		for id := range byte(60) {
			stream := rapid.IntRange(0, len(streams)-1).Draw(r, "stream")
			d := time.Duration(rapid.IntRange(1, 20).Draw(r, "ms")) * ms
			switch rapid.IntRange(0, 9).Draw(r, "action") {
			case 8:
				step(d)
			case 9:
				before := len(model)
				model = slices.DeleteFunc(model, func(m message) bool { return m.stream == stream })
				want.Withdrawn += int64(before - len(model))
				if streams[stream].Withdraw() != before-len(model) {
					r.Fatal("Withdraw miscounted")
				}
			default:
				at := clock.Now().Add(d)
				testenv.Check(t, streams[stream].SendAt(t.Context(), at, []byte{id}))
				for _, m := range model {
					if m.stream == stream {
						at = max(at, m.at)
					}
				}
				model = append(model, message{at, stream, id})
			}
		}
		step(time.Second)
		testenv.Check(t, q.Close(t.Context()))
	})
}

func TestAnEarlierMessageWakesTheThread(t *testing.T) {
	for _, spin := range []time.Duration{0, ticker.SpinAuto} {
		receiver, address := listen(t)
		q := testenv.Must(NewQueue(dial(t, address), QueueConfig{Spin: spin}))
		far, near := q.NewStream(), q.NewStream()
		testenv.Check(t, far.SendAt(t.Context(), rt.Now().Add(59*time.Minute), randomBytes(2)))
		for i := range 2000 {
			due := rt.Now().Add(time.Duration(i%50) * time.Microsecond)
			testenv.Check(t, near.SendAt(t.Context(), due, randomBytes(1)))
			if len(receive(receiver)) != 1 || rt.Now() < due {
				t.Fatal("a message left early")
			}
		}
		far.Withdraw()
		testenv.Check(t, q.Close(t.Context()))
	}
}

func TestStreamsFarAheadLeaveRoom(t *testing.T) {
	q, _, _ := steppedQueue(t, QueueConfig{Messages: 100})
	far := rt.Time(time.Minute)
	greedy := q.NewStream()
	got := []int{fill(greedy, far), fill(q.NewStream(), far), fill(q.NewStream(), rt.Time(50*ms)), fill(q.NewStream(), 1)}
	if !slices.Equal(got, []int{100, 0, 80, 19}) {
		t.Errorf("the streams took %v", got)
	}
	n := greedy.Withdraw()
	if n != 100 {
		t.Errorf("%d were withdrawn", n)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	for range 100 { // the room is free again, once the thread has given it back
		testenv.Check(t, greedy.SendAt(ctx, 1, nil))
	}

	q, _, _ = steppedQueue(t, QueueConfig{Messages: 100})
	got = []int{fill(q.defaultStream, far), fill(q.NewStream(), 1)}
	if !slices.Equal(got, []int{100, 99}) {
		t.Errorf("the queue's own stream and a newcomer took %v", got)
	}
}

func TestStreamsThatAreEquallyFarAheadUseNoReserve(t *testing.T) {
	q, _, _ := steppedQueue(t, QueueConfig{Messages: 100})
	got := fill(q.NewStream(), rt.Time(300*ms)) + fill(q.NewStream(), rt.Time(300*ms))
	if got != 100 {
		t.Errorf("the streams took %d", got)
	}
}

func TestMessagesThatFitAreAcceptedAtOnce(t *testing.T) {
	for _, lengths := range [][]int{{1000, 1000, 1000, 1000}, {3000, defaultMessages - 3000}} {
		q, _, _ := steppedQueue(t, QueueConfig{})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second) // the clock stands still, so a wait would not end
		for _, length := range lengths {
			s := q.NewStream()
			for i := range time.Duration(length) {
				testenv.Check(t, s.SendAt(ctx, rt.Time((50+i)*ms), make([]byte, 100)))
			}
			testenv.Check(t, s.Close())
		}
		cancel()
	}
}

func TestAClosedStreamSaysSo(t *testing.T) {
	q, clock, receiver := steppedQueue(t, QueueConfig{Messages: 1})
	s := q.NewStream()
	testenv.Check(t, s.SendAt(t.Context(), rt.Time(time.Second), randomBytes(3)))
	blocked := make(chan error)
	go func() { blocked <- s.SendAt(t.Context(), 0, nil) }()
	time.Sleep(5 * ms)
	testenv.Check(t, s.Close())
	for _, err := range []error{<-blocked, s.SendAt(t.Context(), 0, nil), s.Close()} {
		wantError(t, err, "the stream is closed")
	}
	clock.Step(time.Second)
	if len(receive(receiver)) != 3 || q.Stats().LateMax != 0 {
		t.Errorf("what was queued: %+v", q.Stats())
	}
	testenv.Check(t, q.Close(t.Context()))
	wantError(t, q.NewStream().SendAt(t.Context(), 0, nil), "the queue is closed")
}

func TestOnlyBatchLetsADatagramLeaveEarly(t *testing.T) {
	for batch, want := range map[time.Duration]int64{0: 1, 3 * ms: 4} {
		q, clock, _ := steppedQueue(t, QueueConfig{Batch: batch})
		for i := range time.Duration(10) {
			testenv.Check(t, q.SendAt(t.Context(), rt.Time((i+1)*ms), randomBytes(100)))
		}
		clock.Step(ms)
		s := q.Stats()
		if s.Sent != want || s.Early != want-1 || s.Bytes != 100*want || s.LateMean != 0 {
			t.Errorf("Batch %v: %+v", batch, s)
		}
	}
}

func TestEachDatagramOfABatchHasItsOwnOutcome(t *testing.T) {
	q, clock, receiver := steppedQueue(t, QueueConfig{MaxLate: 5 * ms})
	for i, size := range []int{10, 10, 70_000, 10, 11, 0, 12, 12} {
		due := rt.Time(10 * ms)
		if i == 4 {
			due = 0 // it is held up behind the others
		}
		testenv.Check(t, q.SendAt(t.Context(), due, randomBytes(size)))
	}
	clock.Step(10 * ms)
	for _, size := range []int{10, 10, 10, 0, 12, 12} {
		if !bytes.Equal(receive(receiver), randomBytes(size)) {
			t.Errorf("the datagram of %d bytes differs", size)
		}
	}
	s := q.Stats()
	if s.Sent != 6 || s.Failed != 1 || s.Dropped != 1 || s.Bytes != 54 || s.Bounced != 0 {
		t.Errorf("%+v", s)
	}
}

func TestAQueueKeepsTheTimeOfABubble(t *testing.T) {
	_, address := listen(t)
	conn := dial(t, address)
	synctest.Test(t, func(t *testing.T) {
		q := testenv.Must(NewQueue(conn, QueueConfig{Clock: ticker.GoTimers, Messages: 4}))
		begin := ticker.GoTimers.Now()
		var producers sync.WaitGroup
		for range 5 {
			producers.Go(func() {
				s := q.NewStream()
				for i := range time.Duration(10) {
					testenv.Check(t, s.SendAt(t.Context(), begin.Add((i+1)*time.Second), nil))
				}
			})
		}
		producers.Wait()
		testenv.Check(t, q.Close(t.Context()))
		took := ticker.GoTimers.Now().Sub(begin)
		if q.Stats().Sent != 50 || took < 10*time.Second || took > 10*time.Second+5*ms {
			t.Errorf("after %v: %+v", took, q.Stats())
		}
	})
}

// Each message here is a stream's number, a count, a size in kB, and then the stream's number again to that size.
func TestStreamsComeAndGoOnAByteStreamWithoutInterleaving(t *testing.T) {
	eachStream(t, func(t *testing.T, r, w *os.File) {
		q := testenv.Must(NewQueue(w, QueueConfig{Messages: 16, Bytes: 300_000}))
		testenv.Check(t, w.Close())
		var want, got [20]int
		var all sync.WaitGroup
		for id := range len(want) {
			all.Go(func() {
				s, random := q.NewStream(), rand.New(rand.NewPCG(13, uint64(id)))
				for want[id] < 20 {
					size := 1 + random.IntN(100)>>random.IntN(6)
					b := append([]byte{byte(id), byte(want[id]), byte(size)}, bytes.Repeat([]byte{byte(id)}, size*1000)...)
					testenv.Check(t, s.SendAt(t.Context(), rt.Now().Add(time.Duration(random.IntN(1e6))), b))
					want[id]++
					if random.IntN(8) == 0 {
						want[id] -= s.Withdraw()
					}
				}
				testenv.Check(t, s.Close())
			})
		}
		for range 20 * len(want) {
			var head [3]byte
			testenv.Must(io.ReadFull(r, head[:]))
			body := make([]byte, int(head[2])*1000)
			testenv.Must(io.ReadFull(r, body))
			if int(head[1]) != got[head[0]] || bytes.Count(body, head[:1]) != len(body) {
				t.Fatalf("message %v is out of order, or mixed with another", head)
			}
			got[head[0]]++
		}
		all.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		testenv.Check(t, errors.Join(q.Close(ctx), ctx.Err()))
		if got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
