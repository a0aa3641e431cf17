# shellcheck shell=bash
# The compiler and C library of the packages: conda-forge's GCC and glibc 2.28, as in RHEL 8. Source it after common.sh.
portable=$PWD/build/portable
triplet=$(uname -m)-conda-linux-gnu
compilers=$portable/toolchain/bin/$triplet

# Makes an environment of conda-forge's packages, unless it is there. usage: install_conda_packages DIRECTORY PACKAGE...
install_conda_packages() {
    [ ! -e "$1/.complete" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "$0: micromamba is needed, to fetch ${*:2} from conda-forge" >&2
        exit 1
    fi
    micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
    touch "$1/.complete"
}

install_toolchain() {
    local platform=linux-64
    [ "$(uname -m)" = x86_64 ] || platform=linux-$(uname -m)
    install_conda_packages "$portable/toolchain" {gxx,gfortran}"_impl_$platform=12" "sysroot_$platform=2.28"
    # Otherwise all that it links would look for libraries in this folder.
    sed -i 's/%{!static:-rpath [^}]*}//' "$portable/toolchain/lib/gcc/$triplet"/*/specs
}

# The other libraries are Debian's: their headers, and hwloc and OTF2 as archives, since clusters have older ones or
# none. usage: install_portable PREFIX
install_portable() {
    install_packages build
    install_toolchain
    local system headers=$portable/headers package
    system=$(uname -m)-linux-gnu

    # This machine's headers, but for those of its kernel and its C and C++ libraries.
    rm -rf "$headers"
    cp --recursive --symbolic-link /usr/include "$headers"
    cp --recursive --symbolic-link --no-clobber "/usr/include/$system/." "$headers"
    dpkg-query --listfiles libc6-dev linux-libc-dev | sed -nE "s#^/usr/include/($system/)?(.*\.h)\$#\2#p" |
        (cd "$headers" && xargs rm -f && rm -r c++)
    [ "$portable/without_udev.o" -nt packaging/portable/without_udev.c ] ||
        "$compilers-gcc" -O2 -fPIC -c packaging/portable/without_udev.c -o "$portable/without_udev.o"

    build "$portable/tern" -DTERN_TESTS=OFF -DCMAKE_C_COMPILER="$compilers-gcc" -DCMAKE_CXX_COMPILER="$compilers-g++" \
        -DCMAKE_CXX_FLAGS="-isystem '$headers'" -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined \
        -DCMAKE_LIBRARY_ARCHITECTURE="$system" -DOTF2_LIBRARY="/usr/lib/$system/libopen-trace-format2.a" \
        -DHWLOC_LIBRARY="/usr/lib/$system/libhwloc.a;$portable/without_udev.o"
    cmake --install "$portable/tern" --prefix "$1" --strip

    for package in libcli11-dev libfmt-dev libhwloc-dev libopen-trace-format2-dev nlohmann-json3-dev; do
        install -D --mode=644 "/usr/share/doc/$package/copyright" "$1/share/doc/tern/licences/${package%-dev}"
    done
}
