// Package cluster lets several processes, called ranks, share one job.
//
// Every rank runs the same loop on the same model. Each takes its share of a
// batch, and their sums are added up, so all make the update that one process
// would have made on the whole batch.
//
// [Join] connects the ranks through the system's MPI library, in a program built
// with the tag mpi. Any other transport has only to implement [Reducer].
package cluster
