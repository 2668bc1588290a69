package cluster

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/term"
)

// Join connects the processes that a launcher such as mpiexec has started, and
// divides each machine's cores among them. Without a launcher the group has one
// rank. Call leave last: with a status other than 0 it ends all ranks at once,
// as they would otherwise wait for this one forever.
func Join() (g Group, leave func(status int), err error) {
	if inSlurmShell() && term.IsTerminal(int(os.Stdin.Fd())) && os.Getenv("OMPI_COMM_WORLD_SIZE") == "" {
		return g, func(int) {}, nil // MPI would wait for tasks that never come
	}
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
// launcher has started, or else 1.
func Launched() int {
	for _, variable := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"} {
		if n, err := strconv.Atoi(os.Getenv(variable)); err == nil && (variable != "PMI_SIZE" || !inSlurmShell()) {
			return n
		}
	}
	// Task 0 may be an interactive shell, and the only one. The others know that they are not alone.
	if task, _ := strconv.Atoi(os.Getenv("SLURM_PROCID")); task > 0 {
		n, _ := strconv.Atoi(os.Getenv("SLURM_STEP_NUM_TASKS"))
		return max(n, 1)
	}
	return 1
}

// inSlurmShell reports whether this is the one shell of srun --pty, which has the variables of all its tasks.
func inSlurmShell() bool {
	return os.Getenv("SLURM_PTY_PORT") != "" && cmp.Or(os.Getenv("PMI_RANK"), "0") == "0"
}
