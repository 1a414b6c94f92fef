// Package leader elects one process among replicas, with a Lease.
//
// It keeps the Lease as client-go's leaderelection does, so replicas of either
// kind exclude each other. It differs in three ways. The Lease is watched, so a
// candidate takes it as soon as it is released, and the holder stops as soon as it is
// deleted or given away. The holder renews it until told to stop, so a graceful
// shutdown can finish first. And it links no API group but coordination.k8s.io.
//
// An elector needs the verbs get, watch, create and update on leases.
//
// Clocks need not agree, but must run at about the same rate. A lease is not a
// fence: a process that is suspended for longer than the lease learns of its loss
// only when it runs again.
package leader
