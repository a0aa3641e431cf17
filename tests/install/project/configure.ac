AC_INIT([user], [1])
m4_include([/usr/share/aclocal/ax_mpi.m4])
m4_include([/usr/share/aclocal/ax_prog_cc_mpi.m4])

AX_PROG_CC_MPI([], [], [AC_MSG_ERROR([no MPI for C])])
AC_LANG([C++])
AX_MPI([], [AC_MSG_ERROR([no MPI for C++])])
AC_LANG([Fortran])
AX_MPI([], [AC_MSG_ERROR([no MPI for Fortran])])

AC_CONFIG_FILES([build])
AC_OUTPUT
