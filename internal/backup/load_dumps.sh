# Keeps the dumps of a load beside the database server's files, which every platform has, with or without a repository.
# The first argument names a function. A dump is called AGE-STAMP-CONTAINER.dump.
set -eu
folder=${PGDATA%/*}/croft-dumps

# save NAME stores standard input, and prints its size. Until `keep`, it counts as a copy that was never used.
save() {
	umask 077
	mkdir -p "$folder"
	cat >"$folder/$1"
	sync -f "$folder" 2>/dev/null || sync
	wc -c <"$folder/$1"
}

# keep NAME OTHER renames a dump, and prints its path.
keep() {
	mv "$folder/$1" "$folder/$2"
	printf '%s\n' "$folder/$2"
}

print_dump() { cat "$folder/$1"; }

# list AGE prints the paths of the dumps of an age, and remove AGE deletes them.
list() {
	for dump in "$folder/$1-"*; do
		[ ! -e "$dump" ] || printf '%s\n' "$dump"
	done
}
remove() { rm -f "$folder/$1-"*; }

"$@"
