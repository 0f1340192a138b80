// Proxy forwards TCP connections to a server. It caps what each client downloads,
// and what all of them download together.
//
//	go run ./examples/proxy localhost:8081 localhost:8080 50kB/s 1MB/s
package main

import (
	"errors"
	"io"
	"log"
	"net"
	"os"
	"sync"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: proxy LISTEN-ADDRESS SERVER-ADDRESS RATE-FOR-EACH RATE-FOR-ALL")
	}
	each, errEach := pace.ParseRate(os.Args[3])
	all, errAll := pace.ParseRate(os.Args[4])
	if err := errors.Join(errEach, errAll); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(serve(listener, os.Args[2], each, all))
}

// serve forwards the connections from listener to the address server. each caps one client's download rate, and all caps the total.
func serve(listener net.Listener, server string, each, all ticker.Rate) error {
	common, err := pace.New(pace.Config{Rate: all})
	if err != nil {
		return err
	}
	paced, err := pace.NewListener(listener, func(net.Conn) (pace.Limits, error) {
		own, err := pace.New(pace.Config{Rate: each})
		return pace.Limits{Write: []*pace.Pacer{own, common}}, err
	})
	if err != nil {
		return err
	}
	for {
		client, err := paced.Accept()
		if err != nil {
			return err
		}
		go forward(client.(*pace.Conn), server)
	}
}

func forward(client *pace.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		log.Print(err)
		return
	}
	defer server.Close()
	var group sync.WaitGroup
	group.Go(func() { relay(server.(*net.TCPConn), client) })
	relay(client, server)
	group.Wait()
}

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// relay copies one direction of a connection. At EOF it closes the writing side of to. After an error it closes both connections.
func relay(to halfCloser, from net.Conn) {
	_, err := io.Copy(to, from)
	if err == nil {
		err = to.CloseWrite()
	}
	if err != nil {
		_ = to.Close()
		_ = from.Close()
	}
}
