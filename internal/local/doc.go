// Package local runs a plan as processes and containers on this machine.
//
// Two parties do the work. [State.Up] is a client: it
//
//  1. obtains the programs, and downloads the images that the store lacks,
//  2. finds the daemon, or starts one, and has its container engine unpack those images,
//  3. generates the missing secrets, and has the daemon reserve ports,
//  4. compiles the plan into processes, with every reference filled in,
//  5. hands those over, and waits until each is ready or has failed.
//
// The daemon, in [State.Serve], holds the state folder's lock, the ports, the supervisor, the container engine and the
// logs. It never reads croft.yaml, so a running platform changes only when up says so.
package local
