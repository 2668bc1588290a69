//go:build mpi

package cluster

/*
#cgo pkg-config: mpi
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

// MPI's constants are macros whose types differ between libraries, so they stay in C.
// No call is checked: by default an error in one ends the job.

// share divides each core that this rank may use among all the ranks that may.
static int share(MPI_Comm machine) {
	enum { most = 1024 };
	int own[most], users[most], online = sysconf(_SC_NPROCESSORS_ONLN);
	for (int i = 0; i < most; i++) own[i] = i < online;
#ifdef __linux__
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
		for (int i = 0; i < most; i++) own[i] = CPU_ISSET(i, &allowed) != 0;
#endif
	MPI_Allreduce(own, users, most, MPI_INT, MPI_SUM, machine);
	double cores = 1e-6;
	for (int i = 0; i < most; i++) cores += own[i] ? 1.0 / users[i] : 0;
	return cores;
}

static void start(int *rank, int *size, int *cores) {
	int provided;
	MPI_Comm machine;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	MPI_Comm_size(MPI_COMM_WORLD, size);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
	*cores = share(machine);
	MPI_Comm_free(&machine);
}

static void sum32(float *v, int n) { MPI_Allreduce(MPI_IN_PLACE, v, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }
static void sum64(double *v, int n) { MPI_Allreduce(MPI_IN_PLACE, v, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }
static void endAll(int status) { MPI_Abort(MPI_COMM_WORLD, status); }
*/
import "C"

const remedy = "use the launcher of the MPI library that this program was built with"

type world struct{}

func (world) Sum32(v []float32) { C.sum32((*C.float)(&v[0]), C.int(len(v))) }
func (world) Sum64(v []float64) { C.sum64((*C.double)(&v[0]), C.int(len(v))) }

// connect also returns this rank's share of its machine's cores.
func connect() (g Group, cores int, leave func(int)) {
	var rank, size, share C.int
	C.start(&rank, &size, &share)
	return Group{int(rank), int(size), world{}}, int(share), func(status int) {
		if status != 0 && size > 1 {
			C.endAll(C.int(status))
		}
		C.MPI_Finalize()
	}
}
