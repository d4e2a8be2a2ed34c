# What a restore does to a volume's folder and to its copies. The first argument names a function.
#
# The copies lie beside the folder, as FOLDER.croft-AGE-STAMP. A mount point cannot be renamed, and nothing can be moved
# into it from outside, so its copies lie inside it, as .croft-AGE-STAMP.
set -eu

flush() { sync -f "$1" 2>/dev/null || sync; }

device() { stat -c %d "$1" 2>/dev/null || true; }

# survey FOLDER prints "mount" for a mount point, and then what df says of the disk on which a copy would be.
survey() {
	if [ -d "$1" ] && { mountpoint -q "$1" 2>/dev/null || [ "$(device "$1")" != "$(device "$1/..")" ]; }; then
		echo mount
		df -Pk "$1"
	else
		df -Pk "${1%/*}"
	fi
}

# load SNAPSHOT STAGE PATH RESERVE restores into a new folder, and counts the files below PATH there. It exits with 75
# if fewer than RESERVE KiB are left of the disk.
load() {
	has_room() {
		free=$(df -Pk "$1" | sed -n 's/.* \([0-9][0-9]*\)  *[0-9][0-9]*% .*/\1/p')
		[ "${free:-$2}" -ge "$2" ]
	}
	mkdir -m 700 "$2"
	restic --no-lock --quiet restore "$1" --target "$2" --sparse --verify >&2 &
	restore=$!
	{
		while has_room "$2" "$4" && kill -0 $restore; do sleep 0.1; done
		kill -KILL $restore
	} >/dev/null 2>&1 &
	status=0
	wait $restore 2>/dev/null || status=$?
	kill $! 2>/dev/null || true
	has_room "$2" "$4" || exit 75
	[ $status -eq 0 ] || exit $status
	cd "$2$3"
	flush .
	find . -type f -print0 | tr -dc '\000' | wc -c
}

# unpack STAGE unpacks the archive on standard input in a folder, with its owners and modes.
unpack() {
	[ -d "$1" ] || mkdir -m 700 "$1"
	cd "$1"
	# In a user namespace, this has root's powers and not root's id. BusyBox lacks the option, and runs only as root.
	if [ "$(id -u)" = 0 ]; then tar -xpf -; else tar --same-owner -xpf -; fi
	cat >/dev/null
	flush .
}

# measure FOLDER prints how many entries a folder has, with itself, and how many bytes can be read from its files.
measure() {
	cd "$1"
	find . -print0 | tr -dc '\000' | wc -c
	find . -type f -exec cat {} + | wc -c
}

# owners FOLDER lists a folder, or the one around it if it is missing, and then some of what is in it.
owners() {
	[ -d "$1" ] || { ls -dn "${1%/*}/."; return; }
	cd "$1"
	ls -dn .
	find . -mindepth 1 -maxdepth 3 '(' -name '.croft-???-*' -o -name lost+found ')' -prune -o -exec ls -dn {} + \
		2>/dev/null | head -n 1000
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
	flush "$2"
}

copy_owner_and_mode() {
	# A server may be able to write to a folder of the machine whose owner it cannot act as.
	[ "$(stat -c %u:%g:%a "$1")" != "$(stat -c %u:%g:%a "$2")" ] || return 0
	chown "$(stat -c %u:%g "$1")" "$2"
	# Without a fifth digit, chmod would leave a folder's setgid bit.
	chmod "$(printf %05d "$(stat -c %a "$1")")" "$2"
}

# move_entries FROM TO moves all that is in one folder to another, which also gets its owner and mode.
move_entries() {
	copy_owner_and_mode "$1" "$2"
	find "$1" -mindepth 1 -maxdepth 1 ! -name '.croft-???-*' ! -name lost+found -exec sh -c '
		for entry; do
			if [ -e "$0/${entry##*/}" ] || [ -L "$0/${entry##*/}" ]; then
				echo "something else has made $0/${entry##*/}" >&2
				exit 1
			fi
		done
		mv "$@" "$0"' "$2" {} +
	flush "$2"
}

# exchange_entries FROM TO ASIDE is exchange for a TO that stays where it is. FROM is renamed once TO is empty, so a
# later run knows whose entries TO has.
exchange_entries() {
	if [ -e "$1" ]; then
		[ -d "${3%/*}" ] || mkdir -m 700 "${3%/*}"
		mkdir -p "$3"
		move_entries "$2" "$3"
		mv "$1" "$1.moving"
		flush "$2"
	fi
	if [ -e "$1.moving" ]; then
		move_entries "$1.moving" "$2"
		rm -rf "$1.moving"
	fi
}

# restore_entries COPY LIVE OLD ASIDE undoes exchange_entries COPY LIVE OLD, however far that got. What has come from
# COPY goes to ASIDE.
restore_entries() {
	if [ -e "$1" ] && [ -e "$3" ]; then
		# All that LIVE has is still its own.
		copy_owner_and_mode "$2" "$3"
		mv "$3" "$3.moving"
	fi
	exchange_entries "$3" "$2" "$4"
	rmdir "${3%/*}" 2>/dev/null || true
}

# can_move_beside FOLDER succeeds if what is in a folder can be renamed to lie beside it. A bind mount may have its
# parent's device, and then differs only in the id of its mount.
can_move_beside() {
	mount_id() { grep '^mnt_id' /proc/self/fdinfo/0 <"$1" 2>/dev/null || true; }
	[ -d "$1" ] && [ ! -L "$1" ] && [ -w "${1%/*}" ] || return 1
	[ "$(device "$1") $(mount_id "$1")" = "$(device "${1%/*}") $(mount_id "${1%/*}")" ]
}

# offer_beside FOLDER prints "beside" if move_beside would do anything.
offer_beside() {
	if can_move_beside "$1"; then echo beside; fi
}

# move_beside FOLDER AGE puts the copies that are inside a folder beside it, if they can be renamed so.
move_beside() {
	can_move_beside "$1" || return 0
	for copy in "$1/.croft-$2-"*; do
		[ -d "$copy" ] && [ ! -L "$copy" ] || continue
		beside=$1${copy##*/}
		while [ -e "$beside" ] || [ -L "$beside" ]; do beside=$beside+; done
		mv "$copy" "$beside"
	done
	flush "$1"
}

print_existing() {
	for copy; do
		[ ! -e "$copy" ] || printf '%s\n' "$copy"
	done
}

remove_existing() {
	for copy; do
		[ ! -e "$copy" ] || rm -rf "$copy" 2>/dev/null || { chmod -R u+rwX "$copy" && rm -rf "$copy"; }
	done
}

# copies FOLDER AGE prints the names of the copies of an age, and remove FOLDER AGE deletes them.
copies() { print_existing "$1.croft-$2-"* "$1/.croft-$2-"*; }
remove() { remove_existing "$1.croft-$2-"* "$1/.croft-$2-"*; }

# These two leave out the copies that are inside.
copies_beside() { print_existing "$1.croft-$2-"*; }
remove_beside() { remove_existing "$1.croft-$2-"*; }

# sqlite_files FOLDER FILE... prints those of the files that are SQLite databases, each with a zero byte after it.
sqlite_files() {
	cd "$1"
	shift
	for file; do
		if [ -f "./$file" ] && [ "$(head -c 15 "./$file" 2>/dev/null | tr '\000' .)" = "SQLite format 3" ]; then
			printf '%s\000' "$file"
		fi
	done
}

# print_file FILE prints a file, or nothing if there is none.
print_file() {
	[ ! -f "$1" ] || [ -L "$1" ] || cat "$1"
}

"$@"
