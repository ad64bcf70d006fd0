//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	tableHeader = "| workload | Tollboard | peer | ratio | target | notes |\n|---|--:|--:|--:|---|---|"
	// saturatedUtilization is the utilization from which a load generator may limit the rate.
	saturatedUtilization = 0.9
	// ratioTolerance is the relative difference from the median above which the overall ratio is printed.
	ratioTolerance = 0.1
)

// printRow prints the medians of the series with the lowest ratio, and compares that ratio with
// w.targetRatio. If there are several series, the notes list the ratio of each.
func printRow(w workload, results []series) {
	lowest := slices.MinFunc(results, func(a, b series) int { return cmp.Compare(a.computeMedianRatio(), b.computeMedianRatio()) })
	ratio, unit := lowest.computeMedianRatio(), w.measurement.unit
	target, isMissed := fmt.Sprint("≥ ", w.targetRatio), ratio < w.targetRatio
	if unit != perSecond {
		target, isMissed = fmt.Sprint("≤ ", w.targetRatio), ratio > w.targetRatio
	}
	if w.targetRatio == 0 {
		target = ""
	} else if isMissed {
		target += " **missed**"
	}
	var notes []string
	for _, s := range results {
		if len(results) > 1 {
			notes = append(notes, fmt.Sprintf("%s %.2f", s.generatorName, s.computeMedianRatio()))
		}
	}
	for _, s := range results {
		notes = append(notes, s.describeSaturation("Tollboard", s.ours)...)
		notes = append(notes, s.describeSaturation("the peer", s.peer)...)
	}
	// A median omits costs that occur in few rounds, such as a snapshot.
	if overallRatio := sumReciprocals(lowest.peer) / sumReciprocals(lowest.ours); unit == perSecond && math.Abs(overallRatio/ratio-1) > ratioTolerance {
		notes = append(notes, fmt.Sprintf("%.2f by total time", overallRatio))
	}
	fmt.Printf("| %s | %s | %s | %.2f | %s | %s |\n", w.name, unit.formatValue(computeMedianSample(lowest.ours).value),
		unit.formatValue(computeMedianSample(lowest.peer).value), ratio, target, strings.Join(notes, "; "))
}

// describeSaturation returns a note if the load generator's core was saturated, or busier than the server's.
func (s series) describeSaturation(sideName string, samples []sample) []string {
	median := computeMedianSample(samples)
	if median.loadUtilization < saturatedUtilization && median.loadUtilization <= median.serverUtilization {
		return nil
	}
	return []string{fmt.Sprintf("load-bound: %s at %.0f%% CPU, %s at %.0f%%", s.generatorName, 100*median.loadUtilization, sideName, 100*median.serverUtilization)}
}

func (s series) computeMedianRatio() float64 {
	return computeMedian(len(s.ours), func(i int) float64 { return s.ours[i].value / s.peer[i].value })
}

// computeMedianSample returns the median of each field.
func computeMedianSample(samples []sample) sample {
	return sample{
		value:             computeMedian(len(samples), func(i int) float64 { return samples[i].value }),
		loadUtilization:   computeMedian(len(samples), func(i int) float64 { return samples[i].loadUtilization }),
		serverUtilization: computeMedian(len(samples), func(i int) float64 { return samples[i].serverUtilization }),
	}
}

func computeMedian(count int, getValue func(index int) float64) float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = getValue(i)
	}
	slices.Sort(values)
	return (values[(count-1)/2] + values[count/2]) / 2
}

// sumReciprocals is proportional to the total time of rounds whose values are rates.
func sumReciprocals(samples []sample) (sum float64) {
	for _, s := range samples {
		sum += 1 / s.value
	}
	return sum
}

func (u unit) formatValue(value float64) string {
	switch u {
	case perSecond:
		return humanize.Comma(int64(value/100)*100) + "/s"
	case bytesUsed:
		return humanize.Bytes(uint64(value))
	default:
		return humanize.SIWithDigits(value/1e9, 1, "s")
	}
}
