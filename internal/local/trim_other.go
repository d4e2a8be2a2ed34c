//go:build !linux

package local

func trimMemory() {}
