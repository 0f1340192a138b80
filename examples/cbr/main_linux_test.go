package main

import (
	"net"
	"testing"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker/pace"
)

func TestSendAndReceive(t *testing.T) {
	in, err := listen(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	out, err := net.DialUDP("udp", nil, in.LocalAddr().(*net.UDPAddr))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	// The socket holds all 100 packets, and their stamps, until they are read.
	rate := pace.BitsPerSecond(80_000)
	sent, err := send(t.Context(), out, rate, 50, 500*time.Millisecond, rt.Config{})
	if err != nil || sent.Sent != 100 {
		t.Fatalf("%+v, %v", sent, err)
	}
	got, err := receive(in, rate, 500*time.Millisecond)
	took := time.Duration(99 * 50 * 8 / got.bitsPerSecond * 1e9)
	slack := sent.LateMax + time.Millisecond
	if err != nil || got.packets != 100 || (took-495*time.Millisecond).Abs() > slack || got.p99 > slack {
		t.Errorf("%+v, %v; sent %+v", got, err, sent)
	}
}
