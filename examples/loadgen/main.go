// Loadgen requests a URL at an even rate, however slowly the server answers.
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
	"sync/atomic"
	"time"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

func main() {
	log.SetFlags(0)
	rateText := flag.String("rate", "30/s", "of requests")
	n := flag.Int("n", 300, "how many requests")
	flag.Parse()
	if flag.NArg() != 1 || *n <= 0 {
		log.Fatal("usage: loadgen [-rate 30/s] [-n 300] URL, with n above zero")
	}
	rate, err := ticker.ParseRate(*rateText)
	if err != nil {
		log.Fatal(err)
	}
	client := http.Client{Timeout: 10 * time.Second}
	begin := time.Now()
	request := func() error { return get(&client, flag.Arg(0)) }
	failed, err := generate(context.Background(), pace.Config{Rate: rate}, *n, request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d requests in %v; %d failed\n", *n, time.Since(begin).Round(time.Millisecond), failed)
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

// generate starts each request on its own goroutine. Waiting for answers would
// lower the rate just when the server is slow, and hide that slowness.
func generate(ctx context.Context, c pace.Config, n int, request func() error) (failed int64, err error) {
	pacer, err := pace.New(c)
	if err != nil {
		return 0, err
	}
	var requests sync.WaitGroup
	var failures atomic.Int64
	for range n {
		if err = pacer.Wait(ctx, 1); err != nil {
			break
		}
		requests.Go(func() {
			err := request()
			if err == nil {
				return
			}
			if failures.Add(1) == 1 {
				log.Print("first failure: ", err)
			}
		})
	}
	requests.Wait()
	return failures.Load(), err
}
