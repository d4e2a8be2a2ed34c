package local

import (
	"testing"
	"time"

	"github.com/croft/croft/internal/plan"
)

func TestTheStandInForAZoneIsUTC(t *testing.T) {
	zone, err := time.LoadLocationFromTZData("stand-in", []byte(utcZone))
	if err != nil {
		t.Fatal(err)
	}
	same(t, "00:00 UTC", time.Unix(0, 0).In(zone).Format("15:04 MST"))
}

func TestAFolderOfDevicesIsToldFromADevice(t *testing.T) {
	for path, isFolder := range map[string]bool{
		"/dev/dri": true, "/dev/bus/usb": true, "/dev/bus/usb/001": true, "/dev/serial/by-id": true, "/dev/snd": true,
		"/dev/dri/renderD128": false, "/dev/bus/usb/001/004": false, "/dev/serial/by-id/stick": false,
		"/dev/net/tun": false, "/dev/ttyUSB0": false,
	} {
		if (plan.Device{Host: path}).IsFolder() != isFolder {
			t.Errorf("%s: want a folder to be %t", path, isFolder)
		}
	}
}
