package podman

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
)

// A Mapping says what the ids of some containers are on the machine.
type Mapping struct {
	Users  []span `json:"users"`
	Groups []span `json:"groups"`
}

// MappingOf returns that of the containers with a block.
func (ids IDs) MappingOf(block Block) Mapping {
	engine := ids.ofEngine()
	return Mapping{
		Users:  compose(block.spansKeeping(block.Kept.Users), engine.users),
		Groups: compose(block.spansKeeping(block.Kept.Groups), engine.groups),
	}
}

// A Move says that a container's ID was From on the machine, and is To under another mapping.
type Move struct {
	IsGroup      bool
	ID, From, To int
}

// MovesAny reports whether any id of m is another on the machine under next.
func (m Mapping) MovesAny(next Mapping) bool {
	moves := func(last, next []span) bool {
		for _, a := range last {
			for _, b := range next {
				overlap := a.Inside < b.Inside+b.Count && b.Inside < a.Inside+a.Count
				if overlap && a.Outside-a.Inside != b.Outside-b.Inside {
					return true
				}
			}
		}
		return false
	}
	return moves(m.Users, next.Users) || moves(m.Groups, next.Groups)
}

// Moves lists what next does to those of m's ids that some owners have on the machine: first the users, in order.
func (m Mapping) Moves(next Mapping, owners []User) []Move {
	users, groups := map[int]bool{}, map[int]bool{}
	for _, owner := range owners {
		users[owner.UID], groups[owner.GID] = true, true
	}
	list := func(isGroup bool, owning map[int]bool, last, next []span) (moves []Move) {
		for _, from := range slices.Sorted(maps.Keys(owning)) {
			id, wasSeen := translate(inverse(last), from)
			if to, isSeen := translate(next, id); wasSeen && isSeen && to != from {
				moves = append(moves, Move{isGroup, id, from, to})
			}
		}
		return moves
	}
	return append(list(false, users, m.Users, next.Users), list(true, groups, m.Groups, next.Groups)...)
}

func inverse(spans []span) (inverted []span) {
	for _, s := range spans {
		inverted = append(inverted, span{s.Outside, s.Inside, s.Count})
	}
	return inverted
}

// OwnersIn lists the owners, on the machine, of a folder and of all in it that this user or a container can see.
func (ids IDs) OwnersIn(ctx context.Context, folder string) ([]User, error) {
	owners, err := findOwners(ctx, folder, (*exec.Cmd).Start)
	if err != nil || os.Geteuid() == 0 {
		return owners, err
	}
	// A user namespace shows each id that it lacks as nobody's, so its own lie above that.
	const offset = 1 << 16
	shift := func(spans []span) (shifted []span) {
		for _, s := range spans {
			shifted = append(shifted, span{offset + s.Outside, s.Outside, s.Count})
		}
		return shifted
	}
	engine := ids.ofEngine()
	hidden, err := findOwners(ctx, folder, IDs{users: shift(engine.users), groups: shift(engine.groups)}.start)
	for _, owner := range hidden {
		owners = append(owners, User{owner.UID - offset, owner.GID - offset})
	}
	return owners, err
}

func findOwners(ctx context.Context, folder string, start func(*exec.Cmd) error) ([]User, error) {
	// A service need not have a PATH, so env is given one.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", "PATH=/usr/bin:/bin", "find", "-H", folder, "-printf", `%U %G\n`)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := start(cmd); err != nil {
		return nil, err
	}
	owners := map[User]bool{}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var owner User
		if _, err := fmt.Sscan(lines.Text(), &owner.UID, &owner.GID); err == nil {
			owners[owner] = true
		}
	}
	err = cmd.Wait()
	// find fails in this way if any folder was closed to it.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		err = nil
	}
	return slices.Collect(maps.Keys(owners)), err
}
