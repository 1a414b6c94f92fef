// Package manager runs controllers as a production process: flags, logs, probes,
// metrics, leader election and a graceful shutdown.
//
// A program that is only a manager calls [Main]. A program that does more embeds
// one with [New] and [Manager.Run], which touch no global flag, registry or logger
// and open no port unless asked to. A program that keeps controller-runtime's manager
// runs one inside it with [Join].
package manager
