//go:build !mpi

package cluster

const remedy = "this program was built without MPI; build it with -tags mpi"

func connect() (g Group, cores int, leave func(int)) { return Group{}, 0, func(int) {} }
