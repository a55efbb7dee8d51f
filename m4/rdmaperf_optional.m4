dnl RDMAPERF_OPTIONAL(name, NAME, pkg-config module, purpose)
dnl Gives --with-name, NAME_CFLAGS, NAME_LIBS, HAVE_NAME (in C and automake) and a summary line.
AC_DEFUN([RDMAPERF_OPTIONAL], [
AC_REQUIRE([PKG_PROG_PKG_CONFIG])
AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1], [for $4 (default: if found)])])
have_$1=no
AS_IF([test "$with_$1" != no], [PKG_CHECK_MODULES([$2], [$3], [have_$1=yes], [:])])
AS_IF([test "$with_$1" = yes && test "$have_$1" = no],
	[AC_MSG_ERROR([--with-$1 needs $3, which pkg-config does not find])])
AS_IF([test "$have_$1" = yes], [AC_DEFINE([HAVE_$2], [1], [Define to use $3.])])
AM_CONDITIONAL([HAVE_$2], [test "$have_$1" = yes])
rdmaperf_summary="$rdmaperf_summary
  $1 ($4): $have_$1"
])
