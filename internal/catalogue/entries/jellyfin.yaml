# Jellyfin makes its first visitor its administrator, so it starts behind the platform's login, for administrators
# only. Open it, and finish its setup. Then replace "groups" with "login: none", since televisions cannot pass that
# login and Jellyfin keeps its own accounts. It has no media until you give it a volume with some.
#
# croft's tests have never run its program. These settings come from its documentation and source.
jellyfin:
  title: Jellyfin
  description: A server for films, series and music
  image: docker.io/jellyfin/jellyfin:10.11.11
  # A user and a group that may read the media.
  user: "1000:1000"
  port: 8096
  health: /health
  resources: {memory: 2Gi}
  groups: [administrators]

  # These let it transcode on the machine's GPU, for which a cluster needs a privileged pod. The group is the one that
  # "stat -c %g /dev/dri/renderD128" prints there.
  # devices: [/dev/dri]
  # extraGroups: [993]

  volumes:
    config: {path: /config, size: 10Gi}
    cache: {path: /cache, size: 20Gi, backup: false}
    # This is a folder of the machine. For one on a NAS, list it under folders, and write "folder: NAME" for the host.
    # media: {path: /media, host: /srv/media, readOnly: true}

  # Its database is SQLite, and the image has no program to dump it. A cluster with backups refuses this key. There,
  # take it out and make archives under Dashboard, Backups, which are kept in the volume config.
  backup: {stop: true}

  env:
    JELLYFIN_PublishedServerUrl: ((url))
