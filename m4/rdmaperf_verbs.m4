dnl RDMAPERF_VERBS_FEATURES
dnl Finds what rdma-core has gained since release 44. Call after the libraries have been found.
AC_DEFUN([RDMAPERF_VERBS_FEATURES], [
rdmaperf_saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $VERBS_CFLAGS $MLX5DV_CFLAGS $EFADV_CFLAGS"
AC_CHECK_DECLS([MLX5DV_QP_CREATE_OOO_DP], [], [], [#include <infiniband/mlx5dv.h>])
AC_CHECK_MEMBERS([struct efadv_qp_init_attr.sl], [], [], [#include <infiniband/efadv.h>])
CPPFLAGS=$rdmaperf_saved_CPPFLAGS
])
