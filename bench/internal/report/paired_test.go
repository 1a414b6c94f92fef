package report

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAnIntervalHoldsTheTrueRatio19TimesIn20(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, pairs := range []int{2, 5, 10, 40} {
		const trials, ratio = 4000, 0.8
		held := 0
		for range trials {
			var ours, peer []float64
			for range pairs {
				load := 1 + random.Float64() // which both sides of a pair meet
				noise := func() float64 { return math.Exp(0.05 * random.NormFloat64()) }
				ours, peer = append(ours, ratio*load*noise()), append(peer, load*noise())
			}
			if r := Paired("", "", ours, peer).Ratio; r.Low <= ratio && ratio <= r.High {
				held++
			}
		}
		if share := float64(held) / trials; share < 0.935 || share > 0.97 {
			t.Errorf("with %d pairs it held in %.3f of the trials", pairs, share)
		}
	}
}

func TestATargetIsMetOnlyByTheWholeInterval(t *testing.T) {
	f := Paired("", "", []float64{0.9, 1, 0.8}, []float64{1, 1, 1})
	if f.Ratio.Mean >= 1 || f.AtMost(1).Met || !f.AtMost(1.2).Met {
		t.Errorf("the ratio is %+v", *f.Ratio)
	}
	if single := Paired("", "", []float64{0.5}, []float64{1}); single.AtMost(1).Met {
		t.Error("one pair meets a target")
	}
}

func TestAVerdictNeedsTheWholeInterval(t *testing.T) {
	f := Figure{Ratio: &Ratio{Mean: 1, Low: 0.9, High: 1.1}}
	for limit, want := range map[float64]string{1.1: "met", 1.05: "not shown", 0.8: "MISSED"} {
		if got := f.AtMost(limit).Verdict(); got != want {
			t.Errorf("at most %v: got %q, want %q", limit, got, want)
		}
	}
}
