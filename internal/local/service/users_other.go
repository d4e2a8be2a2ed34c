//go:build !linux

package service

import "errors"

// HasRoot is false here, where no server is installed, so that croft acts for nobody else.
func HasRoot() bool { return false }

func (User) switchProcess(int) error { return errors.ErrUnsupported }

// DoAlone runs f.
func (User) DoAlone(f func() error) error { return f() }
