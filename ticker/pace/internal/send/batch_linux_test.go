package send

import (
	"bytes"
	"net"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
)

// onHeap keeps what a batch refers to by number from living on a stack, which moves.
var onHeap any

func TestBatchesDeliverEachDatagramOnceAndWhole(t *testing.T) {
	for name, refuses := range map[string]bool{"with segmentation": false, "where the kernel refuses it": true} {
		t.Run(name, func(t *testing.T) {
			loopback := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}
			var sockets [3]*net.UDPConn // two receivers, and the sender
			for i := range sockets {
				sockets[i] = testenv.Must(net.ListenUDP("udp4", loopback))
				defer sockets[i].Close()
			}
			out := testenv.Must(OpenOutput(sockets[2]))
			defer out.Close()
			if refuses { // segments need checksums
				testenv.Check(t, unix.SetsockoptInt(out.fd, unix.SOL_SOCKET, unix.SO_NO_CHECK, 1))
			}
			b, addresses := new(batch), new([2]address)
			onHeap = []any{b, addresses}
			for i := range addresses {
				addresses[i] = testenv.Must(out.address(sockets[i].LocalAddr().(*net.UDPAddr).AddrPort()))
			}
			buffer := make([]byte, 1<<16)
			testenv.Property(t, func(t *rapid.T) {
				sizes := rapid.SliceOfN(rapid.SampledFrom([]int{1316, 1316, 1316, 200, 0, 2000}), 1, 24).Draw(t, "sizes")
				var datagrams [][]byte
				var to []int
				for i, size := range sizes {
					datagrams = append(datagrams, bytes.Repeat([]byte{byte(i)}, size))
					to = append(to, rapid.SampledFrom([]int{0, 0, 0, 1}).Draw(t, "to"))
				}
				for done := 0; done < len(datagrams); {
					b.reset()
					for i := done; i < len(datagrams); i++ {
						b.add(datagrams[i], &addresses[to[i]])
					}
					sent := b.send(out)
					if sent == 0 {
						t.Fatal(b.errno)
					}
					done += sent
				}
				runtime.KeepAlive(datagrams)
				for i, want := range datagrams {
					_ = sockets[to[i]].SetReadDeadline(time.Now().Add(10 * time.Second))
					n, err := sockets[to[i]].Read(buffer)
					if err != nil || !bytes.Equal(buffer[:n], want) {
						t.Fatalf("datagram %d: %d bytes, %v", i, n, err)
					}
				}
			})
			if refuses && b.segmentBelow > 200 {
				t.Errorf("it still tries segments below %d bytes", b.segmentBelow)
			}
		})
	}
}
