# What every tests/*/run starts with. Each installs what it needs, and then tests the debug binary.
# AMBIT_BINARY names a binary that is already built. With AMBIT_INSTALL_ONLY set, nothing is tested.
set -euo pipefail
suite=$(basename "$(dirname "$(realpath "$0")")")
cd "$(dirname "$0")/../.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
installed=$target/$suite
mkdir -p "$installed"
export PYTHONPATH=tests/support PYTHONDONTWRITEBYTECODE=1

python_env() {
    local folder=$1
    shift
    [ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@"
}

node_packages() {
    cp "tests/$suite/package.json" "$installed"
    npm install --prefix "$installed" --silent --no-package-lock --no-audit --no-fund "$@"
}

debian_packages() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# Ends the installing.
find_binary() {
    [ -z "${AMBIT_INSTALL_ONLY:-}" ] || exit 0
    [ -n "${AMBIT_BINARY:-}" ] || cargo build --quiet --workspace --bin ambit
    export AMBIT_BINARY=${AMBIT_BINARY:-$target/debug/ambit}
}
