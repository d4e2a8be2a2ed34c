#!/bin/sh
# Like the entry point of Traefik's image, takes either a command or only flags.
case $1 in -*) set -- traefik "$@" ;; esac
exec "$@"
