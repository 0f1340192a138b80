package main

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	httpClients = 64  // the number of clients; each sends its next request as soon as it has a response
	httpRecords = 200 // the records in a response; enough that the server uses more CPU time than its clients
	echoBytes   = 64  // the size of the echoed message
)

var (
	httpService = programLoad{"a saturated HTTP service", startHTTP}
	tcpEcho     = programLoad{"a TCP echo", startEcho}

	served        atomic.Int64          // the number of round trips that either service has completed
	serviceErrors = make(chan error, 1) // the first error of either service
)

// background runs part on a new goroutine. part should outlast the measurement: if it returns, serviceFailure reports an error.
func background(part func() error) {
	go func() {
		err := errors.Join(errors.New("the service ended early"), part())
		select {
		case serviceErrors <- err:
		default:
		}
	}()
}

// serviceFailure returns the error of a background goroutine that has ended, or nil if there is none.
func serviceFailure() error {
	select {
	case err := <-serviceErrors:
		return err
	default:
		return nil
	}
}

// awaitService waits for the first round trip.
func awaitService() error {
	for served.Load() == 0 {
		if err := serviceFailure(); err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

func listenOnLoopback() (*net.TCPListener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
}

// startEcho bounces one message between two goroutines of this process.
func startEcho() error {
	listener, err := listenOnLoopback()
	if err != nil {
		return err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	server, err := listener.Accept()
	if err != nil {
		return err
	}
	background(func() error { return echo(server, func() {}) })
	background(func() error { return echo(client, func() { served.Add(1) }) })
	if _, err := client.Write(make([]byte, echoBytes)); err != nil {
		return err
	}
	return awaitService()
}

func echo(conn net.Conn, received func()) error {
	message := make([]byte, echoBytes)
	for {
		if _, err := io.ReadFull(conn, message); err != nil {
			return err
		}
		received()
		if _, err := conn.Write(message); err != nil {
			return err
		}
	}
}

// startHTTP serves JSON to clients in this process.
func startHTTP() error {
	listener, err := listenOnLoopback()
	if err != nil {
		return err
	}
	server := http.Server{Handler: http.HandlerFunc(serveRecords), ReadHeaderTimeout: grace}
	background(func() error { return server.Serve(listener) })
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: httpClients}}
	for range httpClients {
		background(func() error { return sendRequests(client, "http://"+listener.Addr().String()) })
	}
	return awaitService()
}

func serveRecords(w http.ResponseWriter, _ *http.Request) {
	type record struct {
		ID   int
		Name string
		Tags []string
	}
	var records []record
	for i := range httpRecords {
		records = append(records, record{i, "record " + strconv.Itoa(i), []string{"one", "two"}})
	}
	_ = json.NewEncoder(w).Encode(records) // the client sees a failure too
}

// sendRequests sends requests to url until one fails.
func sendRequests(client *http.Client, url string) error {
	for {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return err
		}
		served.Add(1)
	}
}
