# What a restore does to a volume's folder and to its copies, which lie beside it. The first argument names a function.
set -eu

# load SNAPSHOT STAGE PATH restores into a new folder, and counts the files below PATH there.
load() {
	mkdir -m 700 "$2"
	restic --no-lock --quiet restore "$1" --target "$2" --verify >&2
	cd "$2$3"
	sync -f . 2>/dev/null || sync
	find . -type f -print0 | tr -dc '\000' | wc -c
}

# exchange FROM TO ASIDE gives FROM the name TO, and what had that name the name ASIDE. With no FROM it does nothing.
exchange() {
	[ -e "$1" ] || return 0
	[ -e "$2" ] || [ -e "$3" ] || mkdir "$2"
	# An earlier run may have ended between the two moves, and something may have made TO again since.
	aside=$3
	while [ -e "$aside" ]; do aside=$aside+; done
	[ ! -e "$2" ] || mv "$2" "$aside"
	mv "$1" "$2"
	sync -f "$2" 2>/dev/null || sync
}

# copies PREFIX prints the folders whose names start with PREFIX, and remove PREFIX deletes them.
copies() {
	for folder in "$1"*; do
		[ ! -e "$folder" ] || printf '%s\n' "$folder"
	done
}

remove() {
	for folder in "$1"*; do
		[ ! -e "$folder" ] || rm -rf "$folder" 2>/dev/null || { chmod -R u+rwX "$folder" && rm -rf "$folder"; }
	done
}

"$@"
