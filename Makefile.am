ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -include build_config.h -I$(srcdir)/src \
	$(VERBS_CFLAGS) $(RDMACM_CFLAGS) $(UMAD_CFLAGS) $(JSON_CFLAGS)
AM_CFLAGS = $(C_STANDARD) -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR)

# Each directory's files.am adds to these.
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
check_LTLIBRARIES =
pkglib_LTLIBRARIES =
dist_bin_SCRIPTS =
man_MANS =
dist_man_MANS =
TESTS =
EXTRA_DIST = docs packaging debian/changelog debian/control debian/copyright \
	debian/rdmaperf.install debian/rdmaperf-fabric.install debian/rules debian/source/format
CLEANFILES =

# Static, so that it is compiled once and without the cost of position-independent code.
noinst_LTLIBRARIES = librdmaperf.la
librdmaperf_la_LIBTOOLFLAGS = --tag=disable-shared
librdmaperf_la_LDFLAGS = -static
librdmaperf_la_SOURCES =
librdmaperf_la_LIBADD = $(VERBS_LIBS) $(RDMACM_LIBS) $(UMAD_LIBS) $(JSON_LIBS) -ldl -lm
LDADD = librdmaperf.la

include src/base/files.am
include src/stats/files.am
include src/trace/files.am
include src/options/files.am
include src/resources/files.am
include src/resources/memory/files.am
include src/resources/multicast/files.am
include src/handshake/files.am
include src/traffic/files.am
include src/raw/files.am
include src/report/files.am
include src/bench/files.am
include src/programs/files.am
include src/tools/files.am
include src/tools/trace/files.am
include src/tools/fabric/files.am
include src/tools/results/files.am
include src/tools/compare/files.am
include src/tools/check/files.am
include src/tools/qualify/files.am
include src/tools/html/files.am
include src/sim/files.am
include man/files.am
include scripts/files.am
include tests/files.am
include tests/standin/files.am

dist_doc_DATA = README
manualdir = $(docdir)/docs

install-data-local: install-completion-links
	$(MKDIR_P) "$(DESTDIR)$(manualdir)"
	$(INSTALL_DATA) $(srcdir)/docs/* "$(DESTDIR)$(manualdir)"

# The simulator is only ever preloaded, so nothing reads its libtool archive.
install-exec-hook:
	rm -f "$(DESTDIR)$(pkglibdir)/librdmaperf-sim.la"

uninstall-hook: uninstall-completion-links
	rm -f "$(DESTDIR)$(pkglibdir)/librdmaperf-sim.so"
	for page in $(srcdir)/docs/*; do rm -f "$(DESTDIR)$(manualdir)/$${page##*/}"; done
	for directory in "$(pkglibdir)" "$(plandir)" "$(pkgdatadir)" "$(manualdir)" "$(docdir)"; do \
		rmdir "$(DESTDIR)$$directory" 2>/dev/null || :; \
	done

installcheck-local:
	$(srcdir)/tests/installed $(installed_checks) "$(DESTDIR)$(bindir)"
if HAVE_INIH
installed_checks = --plans
endif

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
