package podman

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"syscall"
)

// A connection carries one request. The client sends one byte with the request's descriptors attached, and then JSON:
// the request, and any signals for what it has started. The engine replies once, or when
// that has started and again when it has ended.
type connection struct {
	*net.UnixConn
	out *json.Encoder
	in  *json.Decoder
}

func newConnection(conn *net.UnixConn) connection {
	return connection{conn, json.NewEncoder(conn), json.NewDecoder(conn)}
}

// A request has at most one field set. The empty one only shows that the engine answers.
type request struct {
	// Run comes with the descriptor to print to.
	Run *Container
	// Exec comes with standard input, output and error.
	Exec   *Command
	Rewire *Container
	Probe  *probe
	// Load names a folder with an image, and Remove the id of one.
	Load, Remove string
	// Inspect is a path of the machine.
	Inspect string
}

// A Command is to be run in a container.
type Command struct {
	Container Container
	Words     []string
	// Terminal is the value of TERM if the command is to have a terminal.
	Terminal string
}

type probe struct {
	Container string
	Port      int
}

type reply struct {
	// PID is the machine's id for the program of a container that has started.
	PID int
	// Code is the exit code of a container or a command, unless Error is set.
	Code  int
	Image Image
	Place Place
	Error string
}

const mostDescriptors = 3

func (c connection) sendRequest(r request, files []*os.File) error {
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	if _, _, err := c.WriteMsgUnix([]byte{0}, syscall.UnixRights(descriptors...), nil); err != nil {
		return err
	}
	return c.out.Encode(r)
}

func (c connection) receiveRequest() (r request, files []*os.File, err error) {
	control := make([]byte, syscall.CmsgSpace(4*mostDescriptors))
	_, length, _, _, err := c.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return r, nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:length])
	if err != nil {
		return r, nil, err
	}
	for _, message := range messages {
		descriptors, _ := syscall.ParseUnixRights(&message) // a message of another kind has none
		for _, descriptor := range descriptors {
			files = append(files, os.NewFile(uintptr(descriptor), fmt.Sprint("descriptor ", len(files))))
		}
	}
	err = c.in.Decode(&r)
	return r, files, err
}

// forwardSignals passes on each signal that the client sends, and last once it has gone.
func (c connection) forwardSignals(send func(syscall.Signal), last syscall.Signal) {
	for signal := last; c.in.Decode(&signal) == nil; {
		send(signal)
	}
	send(last)
}
