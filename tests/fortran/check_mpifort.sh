#!/bin/bash
# usage: check_mpifort.sh MPIFORT
# An address-sized argument of the wrong kind does not compile, nor do default integers of 8 bytes, and
# another compiler gets modules of its own.
set -eu
mpifort=$1 source=$(dirname "$(realpath "$0")")/wrong_kind.F90
scratch=$(mktemp -d) && trap 'rm -r "$scratch"' EXIT
compile() { "$mpifort" -fsyntax-only -DBINDING="$1" -DSTRIDE_KIND="$2" "$source"; }

for binding in 1 2 3; do
    compile $binding 8
    if compile $binding 4 2>"$scratch/errors"; then exit 1; fi
    grep -qE 'Type mismatch|no specific subroutine' "$scratch/errors"
done

refuses_wide_integers() {
    if "$@" -fsyntax-only -DBINDING=1 -DSTRIDE_KIND=8 "$source" 2>"$scratch/errors"; then exit 1; fi
    grep -qE -- '-fdefault-integer-8|array constructor' "$scratch/errors"
}
refuses_wide_integers "$mpifort" -fdefault-integer-8
refuses_wide_integers "$mpifort" -finteger-4-integer-8
refuses_wide_integers "$mpifort" -fc='gfortran -finteger-4-integer-8'
refuses_wide_integers gfortran -fdefault-integer-8 -I"${mpifort%/*}/../include"

cat >"$scratch/other-gfortran" <<'END'
#!/bin/sh
if [ "$1" = -dumpversion ]; then echo 99; else echo "$*" >>"$0.log" && exec gfortran "$@"; fi
END
chmod +x "$scratch/other-gfortran"
export TERN_FC=$scratch/other-gfortran XDG_CACHE_HOME=$scratch
compile 3 8
compile 2 8
[ "$(grep -c mpi_modules.f90 "$TERN_FC.log")" = 1 ]
[ "$(grep -c -- "-I$scratch/tern/modules/" "$TERN_FC.log")" = 2 ]
ls "$scratch"/tern/modules/*/mpi_f08.mod
