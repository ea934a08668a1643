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
