# Series, and every alert of a server whose condition they meet. trial in programs_test.go has the notation.
- case: all is well
  series: |
    croft_component_up{component="wiki",app="wiki"} 1
    croft_component_waiting{component="wiki",app="wiki"} 0
    croft_component_restarts_total{component="wiki",app="wiki"} 0 2@10
    croft_job_failed{component="croft",name="backup"} 0
    croft_job_stuck{component="croft",name="backup"} 0
    croft_backup_since_timestamp_seconds NOW-900
    croft_backup_last_good_timestamp_seconds NOW-25
    croft_backup_drill_failed 0
    croft_backup_repository_missing 0
    croft_backup_repository_unusable 0 1@80 0@5
    croft_certificate_valid{host="home.in.example.com"} 1
    croft_certificate_expiry_timestamp_seconds{host="home.in.example.com"} NOW+100 NOW+2000@10
    vmalert_alerting_rules_errors_total{alertname="Dry"} 0 5@60
    node_memory_MemTotal_bytes{node="localhost"} 100
    node_memory_MemAvailable_bytes{node="localhost"} 20
- case: the scraper has stopped
  unscraped: true
  series: up{job="dex",instance="dex"} 1 -@10
  fires: ["No metrics: Nothing is measured, so no other alert can fire"]
- case: a target does not answer
  series: up{job="router",instance="192.168.1.1:9100"} 0
  fires: ["Scrape failing: No metrics come from router at 192.168.1.1:9100"]
- case: an app and the database are down
  series: |
    croft_component_up{component="wiki",app="wiki"} 1 0@3
    croft_component_waiting{component="wiki",app="wiki"} 0
    croft_component_up{component="postgres"} 1 0@3
    croft_component_waiting{component="postgres"} 0
  fires: ["App down: wiki is down", "Component down: postgres, a part of the platform, is down"]
- case: an app that worked is stopped for a backup, which only the rule that waits for an hour takes up
  series: |
    croft_component_up{component="wiki",app="wiki"} 1 -@20
    croft_component_waiting{component="wiki",app="wiki"} 0 1@20
  fires: ["Stopped too long: wiki has been stopped or starting for over an hour"]
- case: an app that was down is starting, and is not yet known to work
  series: |
    croft_component_up{component="wiki",app="wiki"} 0 -@10
    croft_component_waiting{component="wiki",app="wiki"} 0 1@10
  fires: ["App down: wiki is down", "Stopped too long: wiki has been stopped or starting for over an hour"]
- case: an app that was down has left croft.yaml
  series: |
    croft_component_up{component="wiki",app="wiki"} 0 -@10
    croft_component_waiting{component="wiki",app="wiki"} 0 -@10
- case: an app crashes now and then
  series: croft_component_restarts_total{component="wiki",app="wiki"} 10 12@20 15@5
  fires: ["Crash loop: wiki keeps crashing"]
- case: an app crashed long ago, and another until it was edited
  series: |
    croft_component_restarts_total{component="wiki",app="wiki"} 0 9@60
    croft_component_restarts_total{component="blog",app="blog"} 0 9@20 0@5
- case: jobs fail and hang
  series: |
    croft_job_failed{component="wiki",app="wiki",name="backup"} 0 1@2
    croft_job_failed{component="croft",name="upkeep"} 1
    croft_job_stuck{component="wiki",app="wiki",name="tidy"} 1
  fires:
    - "Job failed: The job wiki.backup has failed"
    - "Job failed: The job croft.upkeep has failed"
    - "Job stuck: The job wiki.tidy is stuck"
- case: the backup and the drill fail, and each is reported once
  series: |
    croft_job_failed{component="croft",name="backup"} 1
    croft_job_failed{component="croft",name="drill"} 1
    croft_backup_drill_failed 1
  fires:
    - "Backup failed: The nightly backup has failed"
    - "Drill failed: The last drill has failed, so the backups may not restore"
- case: the drill is killed before it has a result
  series: |
    croft_job_failed{component="croft",name="drill"} 1
    croft_backup_drill_failed 0
  fires: ["Job failed: The job croft.drill has failed"]
- case: the disk was unplugged yesterday
  series: |
    croft_backup_since_timestamp_seconds NOW-900
    croft_backup_last_good_timestamp_seconds NOW-27
    croft_backup_repository_missing 1
  fires:
    - "Backup too old: There is no good backup from the last 26 hours"
    - "Backup repository gone: The backups' repository is gone, so no backup can be made"
- case: the repository's host is down
  series: |
    croft_backup_repository_missing 0
    croft_backup_repository_unusable 0 1@70
  fires: ["Backup repository unusable: The backups' repository cannot be read or written to"]
- case: a new server has yet to see a night
  series: |
    croft_backup_since_timestamp_seconds NOW-3
    croft_backup_last_good_timestamp_seconds 0
- case: no backup has ever worked
  series: |
    croft_backup_since_timestamp_seconds NOW-27
    croft_backup_last_good_timestamp_seconds 0
  fires: ["Backup too old: There is no good backup from the last 26 hours"]
- case: one certificate is not renewed, one was never issued, and one's host is gone
  series: |
    croft_certificate_expiry_timestamp_seconds{host="home.in.example.com"} NOW+220
    croft_certificate_valid{host="example.org"} 0
    croft_certificate_expiry_timestamp_seconds{host="example.net"} NOW+1 -@10
  fires:
    - "Certificate near expiry: The certificate for home.in.example.com has 9 days left"
    - "No valid certificate: Browsers refuse the certificate of example.org"
- case: the machine is full
  series: |
    node_filesystem_size_bytes{node="localhost",device="/dev/sda1",fstype="ext4"} 1000
    node_filesystem_free_bytes{node="localhost",device="/dev/sda1",fstype="ext4"} 87
    node_filesystem_avail_bytes{node="localhost",device="/dev/sda1",fstype="ext4"} 87
    node_filesystem_files{node="localhost",device="/dev/sda1",fstype="ext4"} 100
    node_filesystem_files_free{node="localhost",device="/dev/sda1",fstype="ext4"} 0
    node_memory_MemTotal_bytes{node="localhost"} 100
    node_memory_MemAvailable_bytes{node="localhost"} 5
  fires:
    - "Disk running out: The disk /dev/sda1 is 91% full"
    - "Inodes running out: The disk /dev/sda1 has used 100% of its inodes"
    - "Memory running out: 95% of the memory is in use"
- case: one of the user's rules has a bad query
  series: vmalert_alerting_rules_errors_total{alertname="Dry"} 0 1@3 2@2 3@1
  fires: ["Rule failing: The alert Dry cannot be evaluated"]
