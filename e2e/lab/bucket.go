//go:build full

package lab

import (
	"context"
	"os"
	"path/filepath"
)

// S3 is where ServeBucket answers.
const S3 = "http://" + forgeAddress + ":9000"

// ServeBucket has rclone serve a folder as a bucket of the same name. The folder outlives the lab, and a test may
// change its files.
func (l *Lab) ServeBucket(ctx context.Context, folder, keyID, key string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	err := l.Workstation.daemon(l.programs["rclone"], "serve", "s3", "--config=", "--dir-cache-time=50ms",
		"--addr="+forgeAddress+":9000", "--auth-key="+keyID+","+key, filepath.Dir(folder))
	if err != nil {
		return err
	}
	return Await(ctx, patience, func(ctx context.Context) error {
		conn, err := l.Workstation.DialContext(ctx, "tcp", forgeAddress+":9000")
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Program returns the path of a program that the lab has obtained.
func (l *Lab) Program(name string) string { return l.programs[name] }
