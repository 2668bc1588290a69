package cluster

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
)

// Join connects the processes that a launcher such as mpiexec has started, and
// divides each machine's cores among them. Without a launcher the group has one
// rank. Call leave last: with a status other than 0 it ends all ranks at once,
// as they would otherwise wait for this one forever.
func Join() (g Group, leave func(status int), err error) {
	g, cores, leave := connect()
	if launched := Launched(); launched > max(g.Size, 1) {
		return g, leave, fmt.Errorf("%d ranks were launched, but each would work on its own: %s", launched, remedy)
	}
	if g.Size > 1 {
		runtime.GOMAXPROCS(int(slices.Min(g.gather(float64(min(max(cores, 1), runtime.GOMAXPROCS(0)))))))
	}
	return g, leave, nil
}

// Launched returns the number of ranks that Open MPI's, MPICH's or Slurm's
// launcher says it has started, or else 1.
func Launched() int {
	for _, variable := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		if n, err := strconv.Atoi(os.Getenv(variable)); err == nil {
			return n
		}
	}
	return 1
}
