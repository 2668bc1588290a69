package main

import (
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"
)

var started = time.Now()

// now returns the seconds on the chosen clock: the wall's, or this process's use of the processor.
func now() float64 {
	var usage syscall.Rusage
	if !*cpuTime || syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return time.Since(started).Seconds()
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// spread gives the median, the least and the most, in milliseconds.
func spread(seconds []float64) string {
	digits := max(0, int(math.Ceil(-1-math.Log10(median(seconds))))) // three are significant
	return fmt.Sprintf("%.[1]*[2]f (%.[1]*[3]f–%.[1]*[4]f)", digits, 1000*median(seconds), 1000*slices.Min(seconds),
		1000*slices.Max(seconds))
}

// stopwatch times the units of one turn, as peer.py does. The first warms up.
type stopwatch struct {
	start, last float64
	laps        []float64
}

// lap ends a unit, and reports whether the turn is over.
func (s *stopwatch) lap() bool {
	t := now()
	if s.laps = append(s.laps, t-s.last); len(s.laps) == 1 {
		s.start = t
	}
	s.last = t
	return s.last-s.start > turn.Seconds()
}

func (s *stopwatch) median() float64 { return median(s.laps[1:]) }

// repeatedly makes a contender of one unit of work.
func repeatedly(unit func() error) contender {
	return func() (measure, error) {
		for s := new(stopwatch); ; {
			if err := unit(); err != nil {
				return measure{}, err
			}
			if s.lap() {
				return measure{Seconds: s.median()}, nil
			}
		}
	}
}
