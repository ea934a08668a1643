# Sourced by the scripts in this folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
libraries=(nvjpeg-loader-sys cuda-stream nvjpeg)
# Each build here happens once, and nobody debugs it.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_LTO=off
# For builds whose speed does not matter. The workspace optimises even its debug builds, which is slow.
unoptimised=(--config profile.dev.opt-level=0)
# They share a folder, and so their dependencies.
unoptimised_target=$root/target/unoptimised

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

install_semver_checks() {
  [ -x target/tools/bin/cargo-semver-checks ] ||
    cargo install --quiet --locked --debug "${unoptimised[@]}" --root target/tools cargo-semver-checks
}
