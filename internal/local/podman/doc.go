// Package podman runs containers with rootless Podman, runc and pasta, apart from any Podman that the user has.
//
// A container outlives the Podman command that started it, however that command is killed. So every Podman command
// runs inside one engine: a second croft process, in user, mount and PID namespaces of its own. The engine ends when
// the daemon's end of a socket closes, and the kernel then kills everything in its PID namespace.
//
//   - [Check] says what the machine lacks, and how to supply it.
//   - [IDs] are the user and group ids that croft may lend, and a [Block] is one app's share of them. On a
//     server, those that are [Kept] are the machine's own.
//   - A [Network] joins the containers of one app. Their other traffic goes through pasta.
//   - [Engine] starts that process for the daemon, and [Serve] is its main function.
//   - [Client] asks it, over a Unix socket, to load an image, run a [Container] or run a command in one.
//
// Podman never talks to a registry, and never sees a login. Images reach it as folders.
package podman
