package ticker

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestParseRate(t *testing.T) {
	for text, want := range map[string]Rate{
		"50us": Every(50e3), "50µs": Every(50e3), "12.5us": Every(12500), "44.1kHz": PerSecond(44100), "44.1 kHz": PerSecond(44100),
		"30/s": PerSecond(30), "29.97Hz": {2997, 100e9}, "30000/1001s": {30000, 1001e9}, "90/min": {90, time.Minute},
		"1m30s": Every(90e9), "1MHz": PerSecond(1e6), "3 / 10ms": {3, 10e6}, "0.5/s": Every(2e9),
	} {
		if got, err := ParseRate(text); err != nil || got != want {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{
		"50": "50us", "0": "above zero", "0s": "above zero", "0Hz": "above zero", "-5ms": "positive", "": "positive", "fast": "positive",
		"3/0s": "above zero", "3/": "no unit", "1mHz": "unit", "9999999999h": "range", "3/-1s": "negative",
	} {
		if got, err := ParseRate(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, %v; want %q", text, got, err, cause)
		}
	}
}

func TestRateRoundTrip(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		rate := Rate{rapid.Int64Min(1).Draw(t, "N"), time.Duration(rapid.Int64Min(1).Draw(t, "Per"))}
		if got, err := ParseRate(rate.String()); err != nil || got != rate {
			t.Fatalf("%#v is written %v, which reads %#v, %v", rate, rate, got, err)
		}
	})
}

func TestOffset(t *testing.T) {
	for _, tt := range []struct {
		rate Rate
		k    int64
		want time.Duration
	}{
		{PerSecond(44100), 1, 22676}, {PerSecond(44100), 2, 45352}, {PerSecond(44100), 3, 68028}, {PerSecond(44100), 44100, time.Second},
		{PerSecond(80000), 7, 7 * 12500}, {PerSecond(44100), 44100 * 3600 * 24 * 365, 365 * 24 * time.Hour},
		{Every(time.Hour), math.MaxInt64, math.MaxInt64}, {Rate{}, 1, math.MaxInt64},
	} {
		got := tt.rate.Offset(tt.k)
		if got != tt.want {
			t.Errorf("%v: offset %d is %d, want %d", tt.rate, tt.k, got, tt.want)
		}
	}
}

func TestHertz(t *testing.T) {
	for f, want := range map[float64]Rate{
		30:              PerSecond(30),
		29.97:           {2997, 100 * time.Second},
		30000.0 / 1001:  {30000, 1001 * time.Second},
		1.0 / 3:         Every(3 * time.Second),
		1e-300:          Every(math.MaxInt64),
		math.MaxFloat64: {math.MaxInt64, time.Nanosecond},
		math.Inf(1):     {math.MaxInt64, time.Nanosecond},
	} {
		if Hertz(f) != want {
			t.Errorf("%v gave %v", f, Hertz(f))
		}
	}
	for _, f := range []float64{0, -2.5, math.Inf(-1), math.NaN()} {
		if Hertz(f).Validate() == nil {
			t.Errorf("%v gave %v", f, Hertz(f))
		}
	}
}

func TestHertzIsAsCloseAsItsArgument(t *testing.T) {
	r := rand.New(rand.NewPCG(27, 3))
	for range 1000 {
		nearASimpleFraction := math.Nextafter(float64(1+r.IntN(1e6))/float64(1+r.IntN(1e4)), 0)
		for _, f := range []float64{math.Pow(10, -9+27*r.Float64()), nearASimpleFraction} {
			got := Hertz(f)
			if math.Abs(float64(got.N)/got.Per.Seconds()/f-1) > 1e-15 {
				t.Fatalf("%v gave %v", f, got)
			}
		}
	}
}
