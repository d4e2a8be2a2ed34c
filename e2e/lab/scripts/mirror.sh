# Makes a repository with one tagged commit. Arguments: the repository, the tag, a folder in it, and the files for that.
set -eu
repository=$1 tag=$2 folder=$3
shift 3
mkdir -p "$repository/$folder"
cd "$repository"
cp "$@" "$folder"
git init --quiet
git add .
git commit --quiet --message "$tag"
git tag "$tag"
