package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

// newService allows each user 3 at once and one every 10 s, and everyone 5 at once and one a second.
// The pacers keep the time of the bubble in which they are made.
func newService(t *testing.T) (*limits, func(user, requests int) (served int, retryAfter string)) {
	l, err := newLimits(pace.Config{Rate: ticker.Every(10 * time.Second), Burst: 3}, pace.Config{Rate: ticker.PerSecond(1), Burst: 5})
	if err != nil {
		t.Fatal(err)
	}
	handler := withLimits(l, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	return l, func(user, requests int) (served int, retryAfter string) {
		for range requests {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
			request.RemoteAddr = fmt.Sprintf("192.0.2.%d:1234", user)
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, request)
			if answer.Code != http.StatusTooManyRequests {
				served++
			}
			retryAfter = answer.Header().Get("Retry-After")
		}
		return served, retryAfter
	}
}

func TestBothLimitsHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, ask := newService(t)
		for _, step := range []struct {
			why        string
			after      time.Duration
			user       int
			served     int
			retryAfter string
		}{
			{"the user's own burst", 0, 1, 3, "10"},
			{"refused requests took nothing of the common burst", 0, 2, 2, "1"},
			{"nor of the user's", time.Second, 2, 1, "9"},
			{"it is too early", 8500 * time.Millisecond, 1, 0, "1"},
			{"Retry-After was right", 500 * time.Millisecond, 1, 1, "10"},
		} {
			time.Sleep(step.after)
			served, retryAfter := ask(step.user, 100)
			if served != step.served || retryAfter != step.retryAfter {
				t.Errorf("%s: %d were served, and Retry-After is %q", step.why, served, retryAfter)
			}
		}
	})
}

func TestOnlyIdleUsersAreEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, ask := newService(t)
		ask(1, 3)
		time.Sleep(evictInterval - time.Second)
		ask(2, 3)
		time.Sleep(time.Second)
		served, _ := ask(2, 1)
		if served != 0 || len(l.users) != 1 {
			t.Errorf("%d were served, and %d users are known", served, len(l.users))
		}
	})
}
