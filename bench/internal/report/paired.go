package report

import (
	"fmt"
	"math"
)

// Ratio is ctrlgen's figure over the peer's, with its 95% confidence interval.
type Ratio struct{ Mean, Low, High float64 }

// Paired compares two sides that took turns, so that the values at one index met the same load of the machine. It needs
// two pairs or more. The figures are medians, and the ratio is the geometric mean of the pairs' ratios, with Student's
// interval on their logarithms.
func Paired(work, unit string, ours, peer []float64) Figure {
	f := Figure{Work: work, Unit: unit, Ours: Median(ours), Peer: new(Median(peer))}
	n := float64(len(ours))
	var sum, squares float64
	for i := range ours {
		sum += math.Log(ours[i] / peer[i])
	}
	mean := sum / n
	for i := range ours {
		squares += math.Pow(math.Log(ours[i]/peer[i])-mean, 2)
	}
	margin := studentsT(len(ours)-1) * math.Sqrt(squares/(n-1)/n)
	if !math.IsNaN(margin) { // as it is for a count of zero
		f.Ratio = &Ratio{Mean: math.Exp(mean), Low: math.Exp(mean - margin), High: math.Exp(mean + margin)}
	}
	return f
}

// Exact compares two figures that are the same in every run.
func Exact(work, unit string, ours, peer float64) Figure {
	ratio := ours / peer
	return Figure{Work: work, Unit: unit, Ours: ours, Peer: &peer, Ratio: &Ratio{Mean: ratio, Low: ratio, High: ratio}}
}

// studentsT returns the two-sided 95% quantile. Beyond its table it is a little too large.
func studentsT(degreesOfFreedom int) float64 {
	table := []float64{
		math.NaN(), 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228,
		2.201, 2.179, 2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093, 2.086,
	}
	return table[min(degreesOfFreedom, len(table)-1)]
}

// AtMost gives the ratio a target, which is met only if the whole interval is.
func (f Figure) AtMost(limit float64) Figure {
	f.Target = fmt.Sprint("at most ", Format(limit, ""))
	f.Met = f.Ratio != nil && f.Ratio.High <= limit
	f.Undecided = !f.Met && f.Ratio != nil && f.Ratio.Low <= limit
	return f
}

// Turns returns the order of some sides in a round, so that none is always the first.
func Turns(round, sides int) []int {
	order := make([]int, sides)
	for turn := range order {
		order[turn] = (round + turn) % sides
	}
	return order
}

// TakeTurns measures each of two sides once in every round, and returns the results of each.
func TakeTurns[T any](rounds int, measure func(side int) (T, error)) (results [2][]T, err error) {
	for round := range rounds {
		for _, side := range Turns(round, 2) {
			result, err := measure(side)
			if err != nil {
				return results, err
			}
			results[side] = append(results[side], result)
		}
	}
	return results, nil
}
