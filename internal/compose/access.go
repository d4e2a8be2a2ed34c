package compose

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/spec"
)

// An access is a key that gives a container more than the usual, and so is written commented out.
type access struct {
	key   string
	items []string
}

// usualCapabilities are those that a container has anyway, if it starts as root.
const usualCapabilities = "CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETPCAP NET_BIND_SERVICE SYS_CHROOT " +
	"AUDIT_WRITE SETFCAP"

func (c *container) offerAccess() {
	var capabilities, groups []string
	for _, added := range c.config.CapAdd {
		name, err := spec.Normalize("capability", strings.ToUpper(added))
		switch {
		case err != nil:
			c.flag(c.placeOf("cap_add"),
				"cap_add: %s is not carried: name each capability that it needs", shortened(added))
		case !slices.Contains(capabilities, name):
			capabilities = append(capabilities, name)
		}
	}
	// Many files drop all and add the usual ones back, which then asks for nothing.
	isUnusual := func(name string) bool { return !hasWord(usualCapabilities, name) }
	if c.last("cap_drop") == nil || slices.ContainsFunc(capabilities, isUnusual) {
		c.addAccess("cap_add", "capabilities", capabilities...)
	}
	for _, group := range c.config.GroupAdd {
		if isID(group) {
			groups = append(groups, group)
		} else {
			c.flag(c.placeOf("group_add"), "group_add: %s is not carried: extraGroups takes numbers", shortened(group))
		}
	}
	c.addAccess("group_add", "extraGroups", groups...)
	for _, device := range c.config.Devices {
		c.addDevice(c.placeOf("devices"), device.Source, cmp.Or(device.Target, device.Source))
	}
}

func (c *container) addDevice(at Place, source, target string) {
	device, err := spec.Normalize("device", source+":"+target)
	if err != nil || !isContainerPath(source) || !isContainerPath(target) {
		c.flag(at, "the device %s is not carried: croft takes paths in /dev", shortened(source))
		return
	}
	c.extendAccess("devices", device)
	c.offer(at, "the device "+shortened(path.Clean(source)))
}

func (c *container) addAccess(composeKey, key string, items ...string) {
	if len(items) > 0 {
		c.extendAccess(key, items...)
		c.offer(c.placeOf(composeKey), fmt.Sprintf("%s: [%s]", key, shortened(strings.Join(items, ", "))))
	}
}

func (c *container) extendAccess(key string, items ...string) {
	i := slices.IndexFunc(c.access, func(a access) bool { return a.key == key })
	if i < 0 {
		i, c.access = len(c.access), append(c.access, access{key: key})
	}
	for _, item := range items {
		if !slices.Contains(c.access[i].items, item) {
			c.access[i].items = append(c.access[i].items, item)
		}
	}
}

func isID(text string) bool {
	id, err := strconv.ParseUint(text, 10, 31)
	return err == nil && strconv.FormatUint(id, 10) == text
}

// wellKnownIDs has the names that mean the same in every image.
var wellKnownIDs = map[string]string{"root": "0", "nobody": "65534", "nogroup": "65534"}

func (c *container) carryUser() {
	user, group, hasGroup := strings.Cut(c.config.User, ":")
	if !hasGroup {
		group = user
	}
	user, group = cmp.Or(wellKnownIDs[user], user), cmp.Or(wellKnownIDs[group], group)
	switch {
	case c.config.User == "":
	case !isID(user) || !isID(group):
		c.flag(c.placeOf("user"), "user: %s is not carried: croft takes numbers, so it runs as the image's own user",
			shortened(c.config.User))
	case user != group:
		c.user = user + ":" + group
	case user == "0":
		c.user = "root"
	default:
		c.user = user
	}
}

const (
	mebibyte = 1 << 20
	// usualMemory is a cluster's limit for a container that names none.
	usualMemory = 512 * mebibyte
	maxAmount   = 1 << 46
)

var javaHeap = regexp.MustCompile(`-Xmx([0-9]{1,5})([mMgG])`)

func (c *container) carryResources() {
	memory, cpus := int64(c.config.MemLimit), float64(c.config.CPUS)
	if deploy := c.config.Deploy; deploy != nil && deploy.Resources.Limits != nil {
		memory = cmp.Or(int64(deploy.Resources.Limits.MemoryBytes), memory)
		cpus = cmp.Or(float64(deploy.Resources.Limits.NanoCPUs), cpus)
	}
	// Nothing limits a container in Compose, so where the usual limit is plainly too little, it needs one of its own.
	needed := int64(0)
	for _, v := range c.env {
		if match := javaHeap.FindStringSubmatch(v.value); match != nil {
			heap, _ := strconv.ParseInt(match[1], 10, 64)
			if strings.EqualFold(match[2], "g") {
				heap *= 1024
			}
			needed = 2 * heap * mebibyte
		}
	}
	if shm := int64(c.config.ShmSize); shm > 0 {
		c.shm = amount(shm)
		if shm >= usualMemory/2 {
			needed = max(needed, usualMemory) + shm
		}
	}
	switch {
	case memory > 0:
		c.memory = amount(memory)
	case needed > usualMemory:
		c.memory = amount(needed)
	default:
		c.memory = c.program.memory
	}
	c.isMemoryGuessed = memory <= 0 && c.memory != ""
	if cpus = math.Round(cpus*1000) / 1000; cpus > 0 && cpus < 10_000 {
		c.cpu = strconv.FormatFloat(cpus, 'f', -1, 64)
	}
	if cpus > 1 {
		message := "resources.cpu is no ceiling: a cluster sets that many cores aside, and so has to have them"
		c.notes = append(c.notes, Note{Place: c.at, Message: message})
	}
}

func amount(bytes int64) string {
	mebibytes := (min(bytes, maxAmount) + mebibyte - 1) / mebibyte
	if mebibytes%1024 == 0 {
		return fmt.Sprint(mebibytes/1024, "Gi")
	}
	return fmt.Sprint(mebibytes, "Mi")
}
