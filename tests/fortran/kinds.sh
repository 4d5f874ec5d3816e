#!/usr/bin/env bash
# usage: kinds.sh PREFIX
# Under options that change the size of a type, a program gives the right result or oshfort refuses it.
# SHMEM_FC may name another compiler that has gfortran's options.
set -euo pipefail

oshfort=$(readlink -f "$1")/bin/oshfort
oshrun=$(readlink -f "$1")/bin/oshrun
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAILED: $*"
    exit 1
}

# usage: write_program TYPE ROUTINE
write_program() {
    echo "call $2(inbox, outbox, 4, 0)" >put.inc
    cat >put.f90 <<END
program put
  integer :: shmem_my_pe
  $1, save :: inbox(4) = -1, outbox(4) = [11, 12, 13, 14]
  call shmem_init()
  include 'put.inc'
  call shmem_barrier_all()
  if (shmem_my_pe() == 0) print '(4i3)', int(inbox)
  call shmem_finalize()
end program
END
}

runs() {
    "$oshfort" "$@" put.f90 -o put
    [[ $("$oshrun" --launcher local --timeout 60 -n 1 ./put) == " 11 12 13 14" ]] || fail "a wrong result with $*"
}

# usage: refuses WORDS OUTPUT ARGUMENT...
refuses() {
    local status=0
    "$oshfort" "${@:3}" 2>message || status=$?
    if ((status != 2)) || ! grep -q -- "$1" message || [[ -e $2 ]]; then
        fail "oshfort ${*:3} gave $status and: $(<message)"
    fi
}

write_program integer shmem_integer_put
"$oshfort" -fdefault-real-8 -fsyntax-only put.f90 || { echo "Skipped: the compiler lacks gfortran's options." && exit 77; }
runs -std=f2018
runs -fdefault-real-8
refuses "default INTEGER" put -fdefault-integer-8 put.f90 -o put
refuses "default INTEGER" a.out -fdefault-integer-8 put.f90
refuses "default INTEGER" put.o -fdefault-integer-8 -O2 -flto -c put.f90
refuses "default INTEGER" put.s -fdefault-integer-8 -S put.f90
echo "-fdefault-integer-8 -c 'put.f90' -o other.o" >options
refuses "default INTEGER" other.o @options
printf '#!/bin/sh\nexec %s -fdefault-integer-8 "$@"\n' "$("$oshfort" --showme:command)" >wide
chmod +x wide
SHMEM_FC="env ./wide" refuses "default INTEGER" put.o -c put.f90
if [[ $("$oshfort" --version) == GNU* ]]; then
    for option in -finteger-4-integer-8 -freal-4-real-8 -freal-8-real-4 -freal-8-real-16; do
        refuses "has changed that size" put.o $option -c put.f90
    done
fi

write_program real shmem_real_put
refuses "shmem_real_put needs a default REAL" put.o -fdefault-real-8 -c put.f90
write_program complex shmem_complex_put_nbi
refuses "shmem_complex_put_nbi needs a default REAL" put.o -fdefault-real-8 -c put.f90
write_program real shmem_put64
runs -fdefault-real-8
write_program "double precision" shmem_double_put
refuses "shmem_double_put needs a DOUBLE PRECISION" put.o -fdefault-real-8 -c put.f90
runs -fdefault-real-8 -fdefault-double-8

# A file that calls no routine may have any sizes.
printf 'subroutine plain\nend\n' >plain.f90
"$oshfort" -fdefault-integer-8 -c plain.f90

# Without oshfort, the header objects.
printf "subroutine header\ninclude 'shmem.fh'\nend\n" >header.f90
"$oshfort" -c header.f90
read -ra direct <<<"$("$oshfort" --showme:command) $("$oshfort" --showme:compile)"
! "${direct[@]}" -fdefault-integer-8 -c header.f90 2>message || fail "shmem.fh accepts long integers"
grep -q shmem.fh message || fail "$(<message)"
