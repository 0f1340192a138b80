package main

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

const (
	workerRate       = 20_000                 // calls a second
	documentedMakeUp = 500 * time.Millisecond // the MakeUp of the sender in docs/senders.md
	packetBytes      = 1316
	plainPacerName   = "Pacer"
	coarsePacerName  = "Pacer, Coarse"
	makeUpPacerName  = "Pacer, MakeUp 500ms"
	peerName         = "x/time/rate"
)

// senderLoads are the loads beside which a sender must keep its rate.
var senderLoads = []programLoad{idle, allBusy, churn, httpService}

// A waitFunc waits for n of a limiter's tokens.
type waitFunc func(ctx context.Context, n int) error

// A limiterMaker returns a new limiter that allows perSecond calls a second.
type limiterMaker func(perSecond int) (waitFunc, error)

func pacerWith(c pace.Config) limiterMaker {
	return func(perSecond int) (waitFunc, error) {
		c.Rate = ticker.PerSecond(int64(perSecond))
		p, err := pace.New(c)
		return p.Wait, err
	}
}

// peerWith returns a maker of x/time/rate limiters. Their burst is the number of calls that are due in burstTime, and at least 1.
func peerWith(burstTime time.Duration) limiterMaker {
	return func(perSecond int) (waitFunc, error) {
		burst := max(int(float64(perSecond)*burstTime.Seconds()), 1)
		limiter := rate.NewLimiter(rate.Limit(perSecond), burst)
		limiter.AllowN(time.Now(), burst-1) // take all tokens but one, so that the limiter does not start with a burst
		return limiter.WaitN, nil
	}
}

var _ = register(suite{
	name:     "workers",
	about:    "the rate that workers get from one limiter at 20,000 a second, with a UDP write in each turn",
	rounds:   1,
	duration: 10 * time.Second,
	tables:   workerTables(),
})

// A workload describes the goroutines (workers) that share one limiter.
type workload struct {
	name      string
	workers   int
	allocates bool // whether each packet is a new buffer, so that the garbage collector stops the worker between calls
}

func workerTables() (tables []table) {
	for _, load := range senderLoads {
		for _, w := range []workload{{"1 at work", 1, false}, {"1 that allocates", 1, true}, {"64 at work", 64, false}} {
			tables = append(tables, w.table(load))
		}
	}
	return tables
}

func (w workload) table(load programLoad) table {
	row := func(name string, limiter limiterMaker) contender {
		return contender{name: name, inChild: load.during(func(d time.Duration) (figures, error) { return w.run(limiter, d) })}
	}
	t := table{
		title:      w.name + ", " + load.name,
		columns:    []column{{"rate", percent}, {"CPU", percent}},
		contenders: []contender{row(plainPacerName, pacerWith(pace.Config{})), row(peerName, peerWith(0))},
		targets:    []target{atLeast("rate", figure(plainPacerName, "rate"), 0.99, percent)},
	}
	if w.workers == 1 {
		t.contenders = append(t.contenders, row(makeUpPacerName, pacerWith(pace.Config{MakeUp: documentedMakeUp})))
		t.targets = []target{
			atLeast("rate, Pacer / peer", ratio("rate", plainPacerName, peerName), 1, times),
			atLeast("rate with a MakeUp", figure(makeUpPacerName, "rate"), 0.99, percent),
		}
	}
	if load.name == idle.name && !w.allocates {
		t.contenders = append(t.contenders,
			row(coarsePacerName, pacerWith(pace.Config{Coarse: true})),
			row(peerName+", burst of 50 ms", peerWith(50*time.Millisecond)),
		)
	}
	return t
}

// udpSink returns a function that sends a packet to a socket that nobody reads. The sockets last until the process ends.
func udpSink() (send func([]byte) error, err error) {
	receiver, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	to := receiver.LocalAddr()
	return func(packet []byte) error {
		_, err := receiver.WriteTo(packet, to)
		return err
	}, nil
}

// run lets the workers send for d, and returns the achieved rate as a fraction of workerRate.
func (w workload) run(limiter limiterMaker, d time.Duration) (figures, error) {
	send, err := udpSink()
	if err != nil {
		return nil, err
	}
	wait, err := limiter(workerRate)
	if err != nil {
		return nil, err
	}
	var group sync.WaitGroup
	var packets atomic.Int64
	end := time.Now().Add(d)
	for range w.workers {
		group.Go(func() {
			packet := make([]byte, packetBytes)
			for wait(context.Background(), 1) == nil && time.Now().Before(end) && send(packet) == nil {
				packets.Add(1)
				if w.allocates {
					packet = make([]byte, packetBytes)
				}
			}
		})
	}
	group.Wait()
	return figures{"rate": float64(packets.Load()) / d.Seconds() / workerRate}, nil
}
