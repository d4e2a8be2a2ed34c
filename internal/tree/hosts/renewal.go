package hosts

import (
	"hash/crc32"
	"slices"
	"time"
)

const (
	renewalGap   = 15 * time.Minute
	renewalSlots = int(24 * time.Hour / renewalGap)
	// firstRenewal is the server's time of day, in UTC.
	firstRenewal = 4*time.Hour + 40*time.Minute
)

// RenewalTimes gives each node a time of day at which it may restart k3s, a quarter of an hour from any other's. An
// agent's follows from its name, so that a new node seldom changes the files of the rest.
func RenewalTimes(server string, nodes []string) map[string]string {
	times := map[string]string{}
	taken := map[int]bool{0: true}
	for _, name := range slices.Sorted(slices.Values(nodes)) {
		slot := 0
		if name != server {
			slot = int(crc32.ChecksumIEEE([]byte(name)) % uint32(renewalSlots))
			for taken[slot] && len(taken) < renewalSlots {
				slot = (slot + 1) % renewalSlots
			}
			taken[slot] = true
		}
		times[name] = time.Time{}.Add(firstRenewal + time.Duration(slot)*renewalGap).Format("15:04")
	}
	return times
}
