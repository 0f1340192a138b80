// Loadgen requests a URL at a set rate, however slowly the server answers. It
// measures latency from when each request was due, so a request that it sends late counts as slow.
//
//	go run ./examples/loadgen -rate 30/s -n 300 http://localhost:8080/
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

func main() {
	log.SetFlags(0)
	rateText := flag.String("rate", "30/s", "the rate of requests")
	n := flag.Int("n", 300, "how many requests")
	poisson := flag.Bool("poisson", false, "space the requests at random, as independent users do")
	ramp := flag.Duration("ramp", 0, "how long the rate takes to rise from zero")
	flag.Parse()
	if flag.NArg() != 1 || *n <= 0 {
		log.Fatal("usage: loadgen [-rate 30/s] [-n 300] [-poisson] [-ramp 10s] URL, with n above zero")
	}
	rate, err := ticker.ParseRate(*rateText)
	if err != nil {
		log.Fatal(err)
	}
	client := http.Client{Timeout: 10 * time.Second}
	begin := time.Now()
	request := func() error { return get(&client, flag.Arg(0)) }
	config := pace.LoadConfig{Rate: rate, Poisson: *poisson, Ramp: *ramp}
	latency, failed, err := generate(context.Background(), config, *n, request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d requests in %v; %d failed\n", *n, time.Since(begin).Round(time.Millisecond), failed)
	fmt.Println("latency from the due time, failures included:")
	for _, percentile := range []float64{50, 90, 99, 99.9, 100} {
		fmt.Printf("  p%-5g %v\n", percentile, time.Duration(latency.ValueAtPercentile(percentile)).Round(time.Microsecond))
	}
}

func get(client *http.Client, url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	if response.StatusCode >= http.StatusBadRequest {
		return errors.New(response.Status)
	}
	return nil
}

// generate calls request n times, on the schedule that c describes. It returns the latencies in ns, and the number of failures. Each
// request runs on its own goroutine: waiting for answers would lower the rate just when the server is slow, and hide that slowness.
func generate(ctx context.Context, c pace.LoadConfig, n int, request func() error) (*hdrhistogram.Histogram, int, error) {
	load, err := pace.NewLoad(c)
	if err != nil {
		return nil, 0, err
	}
	const digits = 3 // each latency is kept to 0.1%
	var (
		requests sync.WaitGroup
		mu       sync.Mutex
		latency  = hdrhistogram.New(1, int64(24*time.Hour), digits)
		failed   int
	)
	for range n {
		due, err := load.Next(ctx)
		if err != nil {
			requests.Wait()
			return latency, failed, err
		}
		requests.Go(func() {
			err := request()
			took := load.Since(due)
			mu.Lock()
			defer mu.Unlock()
			err = errors.Join(err, latency.RecordValue(int64(took)))
			if err == nil {
				return
			}
			failed++
			if failed == 1 {
				log.Print("first failure: ", err)
			}
		})
	}
	requests.Wait()
	return latency, failed, nil
}
