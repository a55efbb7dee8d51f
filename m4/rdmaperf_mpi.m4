dnl RDMAPERF_MPI
dnl As RDMAPERF_OPTIONAL, for a library whose pkg-config name depends on who made it.
AC_DEFUN([RDMAPERF_MPI], [
AC_ARG_VAR([MPI_PACKAGE], [pkg-config name of the MPI to use (default: mpi-c, ompi-c or mpich)])
for mpi_package in ${MPI_PACKAGE:-mpi-c ompi-c mpich}; do
	PKG_CHECK_EXISTS([$mpi_package], [break])
done
RDMAPERF_OPTIONAL([mpi], [MPI], [$mpi_package], [rdmaperf-fabric])
dnl An MPI's prefix may hold another verbs.h, whose structs would not be the library's.
mpi_flags=
for flag in $MPI_CFLAGS; do
	AS_IF([test -d "${flag#-I}/infiniband"], [flag="-iquote ${flag#-I} -idirafter ${flag#-I}"])
	mpi_flags="$mpi_flags $flag"
done
MPI_CFLAGS=$mpi_flags
])
