# Sourced by the scripts in this folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
libraries=(nvjpeg-loader-sys cuda-stream nvjpeg)
# For builds whose speed does not matter. The workspace optimises even its debug builds, which is slow.
unoptimised=(--config profile.dev.opt-level=0 --config 'profile.dev.package."*".opt-level=0' --config profile.dev.debug=false)

step() { printf '\n== [%d s] %s\n' "$SECONDS" "$*"; "$@"; }

# Installs conda-forge packages into target/conda/NAME, once: conda_tools NAME PACKAGE...
conda_tools() {
  [ -d "target/conda/$1/bin" ] || micromamba create --quiet --yes -c conda-forge -p "$root/target/conda/$1" "${@:2}"
}

# Makes a git repository of the working tree, so that uncommitted changes count: commit_working_tree FOLDER
commit_working_tree() {
  git init --quiet "$1"
  git ls-files -z --cached --others --exclude-standard | tar --null -cf - -T - | tar -xf - -C "$1"
  git -C "$1" add --all
  git -C "$1" -c user.name=ci -c user.email= commit --quiet --message "The working tree"
}
