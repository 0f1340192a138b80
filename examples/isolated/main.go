// Isolated runs a 10 kHz device in a process of its own, inside a service that
// answers HTTP and allocates. When it ends, it prints the device's timing.
// If the service is killed, the device still shuts down cleanly.
//
//	go run ./examples/isolated -exclusive    # prints its address
//	curl -X PUT ADDRESS/position/2.5
//	curl ADDRESS/samples
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker/isolate"
)

// home is where the servo starts, and stays until it is told to move.
const home = 1.0

func main() {
	isolate.Main() // in the device's process, this does not return

	var thread rt.Config
	flag.BoolVar(&thread.Exclusive, "exclusive", false, "keep the service off the device's CPU; needs no privilege")
	flag.IntVar(&thread.Priority, "priority", 0, "real-time priority from 1 to 99; needs privilege")
	address := flag.String("listen", "127.0.0.1:0", "the address to serve")
	flag.Parse()

	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := serve(ctx, os.Stdout, listener, thread); err != nil {
		log.Fatal(err)
	}
}

// serve runs the device and the service until ctx ends or either fails.
func serve(ctx context.Context, out io.Writer, listener net.Listener, thread rt.Config) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var recorder jitter.Recorder
	servo, err := device.StartWith(ctx, isolate.Config{Thread: thread, Recorder: &recorder}, command{home})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "The service is at http://%v, and the device is process %d; Ctrl-C ends.\n", listener.Addr(), servo.PID())

	s := &service{servo: servo}
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /position/{to}", s.move)
	mux.HandleFunc("GET /samples", s.list)
	server := http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	served := make(chan error)
	go func() {
		err := server.Serve(listener)
		cancel()
		served <- err
	}()

	s.collect()
	_ = server.Close()
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	if err := servo.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	for _, t := range recorder.Result().Threads {
		fmt.Fprintf(out, "%s: %v calls, %v missed, latency p50 %v, p99 %v, max %v; %d samples dropped\n",
			t.Name, t.Cycles, t.Missed, t.Latency.P50, t.Latency.P99, t.Latency.Max, servo.Dropped())
	}
	return nil
}

// A service handles the HTTP requests. It runs outside the device's process, so it is free to lock and allocate.
type service struct {
	servo *isolate.Process[command, sample]

	mutex  sync.Mutex
	recent []sample
}

// collect keeps the newest samples, until the device has ended.
func (s *service) collect() {
	const kept = 1000
	for {
		v, err := s.servo.Receive(context.Background())
		if err != nil {
			return // io.EOF
		}
		s.mutex.Lock()
		s.recent = append(s.recent, v)
		if len(s.recent) > kept {
			s.recent = s.recent[1:]
		}
		s.mutex.Unlock()
	}
}

func (s *service) move(w http.ResponseWriter, r *http.Request) {
	to, err := strconv.ParseFloat(r.PathValue("to"), 64)
	if err != nil || math.IsNaN(to) || math.IsInf(to, 0) {
		http.Error(w, "the position must be a finite number", http.StatusBadRequest)
		return
	}
	s.servo.Set(command{to})
	w.WriteHeader(http.StatusNoContent)
}

func (s *service) list(w http.ResponseWriter, _ *http.Request) {
	s.mutex.Lock()
	samples := slices.Clone(s.recent)
	s.mutex.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(samples) // fails only if the client has gone
}
