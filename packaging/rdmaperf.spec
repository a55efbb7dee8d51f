# rpmbuild -tb rdmaperf-VERSION.tar.gz [--with mpi]
%bcond_with mpi

Name:           rdmaperf
Version:        1.0.0
Release:        1%{?dist}
Summary:        RDMA bandwidth and latency benchmarks that replace perftest
License:        BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc >= 16
BuildRequires:  make
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(librdmacm)
BuildRequires:  pkgconfig(libzstd)
%if %{with mpi}
BuildRequires:  openmpi-devel
%endif

Provides:       perftest = 6.29
Conflicts:      perftest

# The simulator is preloaded, and no library to link with.
%global __provides_exclude_from ^%{_libdir}/%{name}/

%description
ib_write_bw and its relatives measure InfiniBand, RoCE and other RDMA devices.
They have the options, tables and wire protocol of perftest, so they can take
its place on one host or on both.

The rdmaperf command checks a host, qualifies a card against a plan, finds
regressions and reads traces. The rdmaperf-sim command runs any of them on a
software device.

%if %{with mpi}
%package fabric
Summary:        RDMA benchmarks between many hosts at once, under MPI
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description fabric
The rdmaperf-fabric command runs the tests of rdmaperf between many MPI ranks,
in patterns that congest a fabric, and names the link or host that is slow.
%endif

%prep
%autosetup

%build
%if %{with mpi}
%{?_openmpi_load}
%endif
%configure --docdir=%{_docdir}/%{name} --with-inih --with-zstd --with-cmocka \
    --with-mpi=%{?with_mpi:yes}%{!?with_mpi:no}
%make_build

%install
%make_install

%check
%make_build check

%files
%license COPYING
%{_docdir}/%{name}/
%{_bindir}/ib_*
%{_bindir}/raw_ethernet_*
%{_bindir}/rdmaperf
%{_bindir}/rdmaperf-sim
%{_bindir}/run_perftest_*
%{_libdir}/%{name}/
%{_datadir}/%{name}/
%{_datadir}/bash-completion/
%{_mandir}/man1/*
%if %{with mpi}
%exclude %{_datadir}/bash-completion/completions/rdmaperf-fabric
%exclude %{_mandir}/man1/rdmaperf-fabric.1*

%files fabric
%{_bindir}/rdmaperf-fabric
%{_datadir}/bash-completion/completions/rdmaperf-fabric
%{_mandir}/man1/rdmaperf-fabric.1*
%endif

%changelog
* Sat Jan 02 2027 The rdmaperf project <maintainers@rdmaperf.example> - 1.0.0-1
- The first release.
