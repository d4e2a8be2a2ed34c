# Mosquitto has no pages. A client connects as the user "home". For the password:
#   croft secrets get random/APP-NAME/PASSWORD
# Another app reaches it at ((apps.APP-NAME.host)):((apps.APP-NAME.ports.mqtt)), with
# ((apps.APP-NAME.random.PASSWORD)). For devices on your network, publish its port.
#
# croft's tests run these settings with conda-forge's build of Mosquitto 2.0.20, in an image of their own.
mosquitto:
  title: Mosquitto
  description: An MQTT broker
  image: docker.io/library/eclipse-mosquitto:2.0.22
  user: 1883

  ports:
    mqtt:
      port: 1883
      # This publishes it on the mesh. It has no TLS, so passwords cross that network in the clear.
      # expose: internal

  volumes:
    # Mosquitto replaces its file whole, so a backup can copy it at any time.
    data: {path: /mosquitto/data}
    hashes: {path: /mosquitto/hashes, scratch: true}
    log: {path: /mosquitto/log, scratch: true}

  # Mosquitto reads only hashed passwords.
  init: [sh, -c, 'umask 077; cd /mosquitto/hashes && cat /mosquitto/config/users >users && mosquitto_passwd -U users']

  files:
    # Each line is a user, who may read and write every topic.
    /mosquitto/config/users: |
      home:((random.PASSWORD))
    /mosquitto/config/mosquitto.conf: |
      listener ((ports.mqtt))
      allow_anonymous false
      password_file /mosquitto/hashes/users
      persistence true
      persistence_location /mosquitto/data/
      autosave_interval 300
