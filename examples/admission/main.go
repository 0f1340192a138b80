// Admission is an HTTP server that limits each user's request rate, and the total rate of all users.
// It refuses excess requests with status 429, and says in Retry-After when to come back.
//
//	go run ./examples/admission -user 2/s -all 100/s localhost:8080
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

func main() {
	log.SetFlags(0)
	user := pace.Config{Rate: ticker.PerSecond(2)}
	all := pace.Config{Rate: ticker.PerSecond(100)}
	flag.Func("user", "each user's `rate` (default 2/s)", setRate(&user))
	flag.Func("all", "everyone's `rate` together (default 100/s)", setRate(&all))
	flag.IntVar(&user.Burst, "user-burst", 10, "how many requests a user may make at once")
	flag.IntVar(&all.Burst, "all-burst", 100, "the same for everyone together")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: admission [-user 2/s] [-all 100/s] [-user-burst 10] [-all-burst 100] ADDRESS")
	}
	limits, err := newLimits(user, all)
	if err != nil {
		log.Fatal(err)
	}
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "hello") })
	server := http.Server{Addr: flag.Arg(0), Handler: withLimits(limits, hello), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// setRate returns a flag.Func callback that parses a rate into c.Rate.
func setRate(c *pace.Config) func(string) error {
	return func(text string) (err error) {
		c.Rate, err = ticker.ParseRate(text)
		return err
	}
}

// withLimits passes to next the requests that the limits admit. A user is an IP address here; a real service would use its logins.
func withLimits(l *limits, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := net.SplitHostPort(r.RemoteAddr) // requests without an address count as one user
		admitted, delay, err := l.admit(user)
		switch {
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		case admitted:
			next.ServeHTTP(w, r)
		default:
			seconds := (delay-1)/time.Second + 1 // rounded up, and at least 1
			w.Header().Set("Retry-After", fmt.Sprint(int64(seconds)))
			http.Error(w, "too many requests", http.StatusTooManyRequests)
		}
	})
}
