#!/bin/bash
# usage: check_capitals.sh BIN [FLAG...]
# No free compiler gives its names in capitals, so this renames those of an object file.
set -eu
bin=$1 here=$(dirname "$(realpath "$0")")
shift
scratch=$(mktemp -d) && trap 'rm -r "$scratch"' EXIT
cd "$scratch"

"$bin/mpifort" "$@" -c -DHEADER "$here/classic.F90"
nm classic.o | sed -nE 's/.* (p?mpi_.*)_$/\1_ \U\1/p' >names
grep -q MPI_FORTRAN_IN_PLACE names
objcopy --redefine-syms=names classic.o
"$bin/mpifort" "$@" classic.o "$here/library.f90" "$here/expect.f90" -o classic
"$bin/mpiexec" --timeout 60 -n 3 ./classic
