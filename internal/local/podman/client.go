package podman

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// A Client talks to a running engine.
type Client struct {
	Socket string
}

var errEngineEnded = errors.New("the container engine has ended")

func (c Client) send(r request, files ...*os.File) (connection, error) {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: c.Socket})
	if err != nil {
		return connection{}, fmt.Errorf("reach the container engine: %w", err)
	}
	conn := newConnection(socket)
	if err := conn.sendRequest(r, files); err != nil {
		return connection{}, errors.Join(fmt.Errorf("ask the container engine: %w", err), conn.Close())
	}
	return conn, nil
}

func (c connection) receiveReply() (reply, error) {
	var r reply
	if err := c.in.Decode(&r); err != nil {
		return r, errEngineEnded
	}
	if r.Error != "" {
		return r, errors.New(r.Error)
	}
	return r, nil
}

// ask sends a request that has one reply. If ctx ends first, the engine still finishes the work.
func (c Client) ask(ctx context.Context, r request) (reply, error) {
	conn, err := c.send(r)
	if err != nil {
		return reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	answer, err := conn.receiveReply()
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	return answer, err
}

// Load adds an image to the store, from a folder in the format that Podman calls dir. The folder may lack the layers
// that the store has.
func (c Client) Load(ctx context.Context, folder string) (Image, error) {
	answer, err := c.ask(ctx, request{Load: folder})
	return answer.Image, err
}

// Remove takes an image out of the store, unless a container uses it.
func (c Client) Remove(ctx context.Context, id string) error {
	_, err := c.ask(ctx, request{Remove: id})
	return err
}

// Probe connects to a port from inside a container. From outside, pasta accepts whether or not the program does.
func (c Client) Probe(ctx context.Context, container string, port int) error {
	_, err := c.ask(ctx, request{Probe: &probe{container, port}})
	return err
}

// Rewire gives a running container the Network that it has now.
func (c Client) Rewire(ctx context.Context, container Container) error {
	_, err := c.ask(ctx, request{Rewire: &container})
	return err
}

// A Process is a container's program, or a command in a container.
type Process struct {
	// PID is the machine's id for a container's program. It is 0 if the program ended at once.
	PID  int
	conn connection
}

// Run starts a container that prints to output.
func (c Client) Run(container Container, output *os.File) (*Process, error) {
	return c.start(request{Run: &container}, output)
}

// Exec starts a command in a container, or in one like it if that is not running.
func (c Client) Exec(command Command, stdin, stdout, stderr *os.File) (*Process, error) {
	return c.start(request{Exec: &command}, stdin, stdout, stderr)
}

func (c Client) start(r request, files ...*os.File) (*Process, error) {
	conn, err := c.send(r, files...)
	if err != nil {
		return nil, err
	}
	started, err := conn.receiveReply()
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Process{started.PID, conn}, nil
}

// Signal sends the process a signal, unless it has ended. Calls must not overlap.
func (p *Process) Signal(signal syscall.Signal) {
	_ = p.conn.out.Encode(signal) // Wait tells of an engine that has gone
}

// Wait returns the exit code once nothing of the process is left, and its ports are free. As in a shell, a code above
// 128 stands for a signal.
func (p *Process) Wait() (int, error) {
	defer p.conn.Close()
	ended, err := p.conn.receiveReply()
	return ended.Code, err
}
