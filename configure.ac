AC_PREREQ([2.71])
AC_INIT([rdmaperf], [1.0.0])
AC_CONFIG_SRCDIR([src/base/files.am])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([build_config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

dnl Older distributions have a new enough compiler only under its release's name.
AS_IF([test -z "$host_alias" && ! { test "$(gcc -dumpversion | cut -d. -f1)" -ge 16; } 2>/dev/null],
	[AC_CHECK_PROGS([CC], [gcc-16 clang-22])])
AC_PROG_CC
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error
#endif
]])], [], [AC_MSG_ERROR([$CC is too old: name GCC 16, Clang 22 or a later one in CC])])
AC_SUBST([C_STANDARD], [-std=gnu23])
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([VERBS], [libibverbs])
PKG_CHECK_MODULES([RDMACM], [librdmacm])
PKG_CHECK_MODULES([UMAD], [libibumad])
PKG_CHECK_MODULES([JSON], [json-c])

RDMAPERF_OPTIONAL([mlx5dv], [MLX5DV], [libmlx5], [DC and other mlx5 features])
RDMAPERF_OPTIONAL([efadv], [EFADV], [libefa], [SRD])
RDMAPERF_VERBS_FEATURES
RDMAPERF_OPTIONAL([zstd], [ZSTD], [libzstd], [compressed traces])
RDMAPERF_MPI
RDMAPERF_OPTIONAL([inih], [INIH], [inih], [rdmaperf qualify])
RDMAPERF_OPTIONAL([cmocka], [CMOCKA], [cmocka], [unit tests])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
	[AS_IF([test "$enableval" = yes], [WERROR=-Werror])])
AC_SUBST([WERROR])

dnl The man pages come from a program that the build runs.
AC_ARG_VAR([CC_FOR_BUILD], [in a cross build, the C compiler for this machine (default: cc)])
: "${CC_FOR_BUILD:=cc}"
AM_CONDITIONAL([NATIVE_BUILD], [test "$cross_compiling" = no])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([optional libraries:$rdmaperf_summary])
