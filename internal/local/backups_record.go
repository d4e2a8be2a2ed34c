package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

var backupRecordsFile = filepath.Join(backupsDir, "records.json")

// A BackupRecord is what a server knows of its backups at one location. A time is zero if that has never happened.
type BackupRecord struct {
	// Location is as croft.yaml has it, with no secret's value. It is empty if croft.yaml has no backup, and then
	// nothing runs on a schedule.
	Location string `json:"location,omitempty"`
	// Since is when the server was given the location, or took it over. No backup is owed for the time before.
	Since time.Time `json:"since,omitzero"`
	// LastBackup is when the last backup of everything began in which no part failed.
	LastBackup time.Time `json:"lastBackup,omitzero"`
	// LastDrill is when the last drill of everything passed. FailedDrill is set if one has failed since.
	LastDrill   time.Time `json:"lastDrill,omitzero"`
	FailedDrill time.Time `json:"failedDrill,omitzero"`

	// Missing says that the repository was there once, and is gone, even if another is in its place.
	Missing bool `json:"missing,omitempty"`
	// Problem says why no backup can be made: the repository is missing, or cannot be reached, opened or written to.
	Problem string `json:"problem,omitempty"`
	// NotTakenOver says that the repository is another installation's, so this one writes, expires and alerts nothing.
	NotTakenOver bool `json:"notTakenOver,omitempty"`
	// OtherWriter says in words whose it is then.
	OtherWriter string `json:"otherWriter,omitempty"`

	// Checked is when the repository was last looked for, and Existed is set once it has been found or made.
	Checked time.Time `json:"checked,omitzero"`
	Existed bool      `json:"existed,omitempty"`
	// Identity is that of the repository when it was last read.
	Identity RepositoryIdentity `json:"identity,omitzero"`
	// Predecessors and Accepted name the installations and the snapshots that the server has taken over.
	Predecessors []string `json:"predecessors,omitempty"`
	Accepted     []string `json:"accepted,omitempty"`
}

// A RepositoryIdentity tells a repository from another at the same location, such as one that lies under the mount
// point of its disk.
type RepositoryIdentity struct {
	// ID is restic's.
	ID string `json:"id"`
	// Disk is where the file system of a folder is mounted, which tells it from a copy under that mount point.
	Disk string `json:"disk,omitempty"`
}

// Continues reports whether this is the repository that was found before, if any was. It may have moved to another
// disk, unless that is one that the former disk was mounted over.
func (now RepositoryIdentity) Continues(before RepositoryIdentity) bool {
	isUncovered := plan.PathsOverlap(before.Disk, now.Disk) && len(now.Disk) < len(before.Disk)
	return before.ID == "" || now.ID == before.ID && !isUncovered
}

// backupRecords keeps those of earlier locations too, so that an edit that is undone forgets nothing.
type backupRecords struct {
	// Current is the key of the location that the server runs with.
	Current   string                  `json:"current"`
	Locations map[string]BackupRecord `json:"locations"`
}

// BackupRecord returns that of the location that a server runs with. It reads one small file, and never the repository.
// It is right from before the server's first program starts.
func (s State) BackupRecord() BackupRecord {
	records, err := s.backupRecords()
	if err != nil {
		return BackupRecord{Problem: err.Error()}
	}
	return records.Locations[records.Current]
}

func (s State) backupRecords() (backupRecords, error) {
	records := backupRecords{Locations: map[string]BackupRecord{}}
	err := s.readJSON(backupRecordsFile, &records)
	return records, ignoreMissing(err)
}

// UpdateBackupRecord changes that of a site's location, which the server need not run with yet, and returns it.
func (s State) UpdateBackupRecord(
	ctx context.Context, site plan.Site, values secrets.Values, change func(*BackupRecord),
) (BackupRecord, error) {
	return s.updateBackupRecords(ctx, site, values, func(_ *backupRecords, record *BackupRecord) { change(record) })
}

// BackupRecordOf returns that of a site's location, which the server need not run with yet.
func (s State) BackupRecordOf(site plan.Site, values secrets.Values) (BackupRecord, error) {
	records, err := s.backupRecords()
	return records.Locations[locationKey(site, values)], err
}

// useBackupLocation makes a site's location the one that [State.BackupRecord] tells of.
func (s State) useBackupLocation(ctx context.Context, site plan.Site, values secrets.Values) error {
	key := locationKey(site, values)
	if records, err := s.backupRecords(); !s.Server || err != nil || records.Current == key {
		// A damaged record is a problem in the status, and no reason to keep the apps from starting.
		return nil //nolint:nilerr // as above
	}
	_, err := s.updateBackupRecords(ctx, site, values, func(records *backupRecords, record *BackupRecord) {
		records.Current, record.Since = key, time.Now()
	})
	return err
}

func (s State) updateBackupRecords(
	ctx context.Context, site plan.Site, values secrets.Values, change func(*backupRecords, *BackupRecord),
) (BackupRecord, error) {
	if err := makeFolder(s.path(backupsDir), 0o700); err != nil {
		return BackupRecord{}, err
	}
	lock, err := s.lock(ctx, backupRecordsFile+".lock")
	if err != nil {
		return BackupRecord{}, err
	}
	defer lock.Close()
	records, err := s.backupRecords()
	if err != nil {
		return BackupRecord{}, err
	}
	key := locationKey(site, values)
	record := records.Locations[key]
	change(&records, &record)
	if site.Backup != nil {
		record.Location = string(site.Backup.Location)
	}
	records.Locations[key] = record
	return record, s.writeJSON(backupRecordsFile, records)
}

// locationKey is a digest, since a location may hold a secret. It is empty for the state's own folder.
func locationKey(site plan.Site, values secrets.Values) string {
	if site.Backup == nil {
		return ""
	}
	place := plan.BackupRepository{Location: plan.Text(withSecrets(site.Backup.Location, values))}.Place()
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(place)))
}
