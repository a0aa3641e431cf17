# shellcheck shell=bash
# What the scripts share. Source it; it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# Installs those Debian packages in scripts/packages/LIST.txt that are missing. usage: install_packages LIST...
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian; the build needs the equivalents of the packages in scripts/packages." >&2
        return
    fi
    local list package missing=() as_root=()
    for list; do
        while read -r package; do
            [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
        done <"scripts/packages/$list.txt"
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -q
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${missing[@]}"
}

# usage: configure DIRECTORY [CMAKE OPTION...]
configure() {
    cmake -G Ninja -B "$@" --log-level=WARNING
}

# usage: build DIRECTORY [CMAKE OPTION...]
build() {
    configure "$@"
    cmake --build "$1" --parallel "$(nproc)"
}
