# Fill in these four, then: clustertool jail build THIS_FILE [--compiler gcc [--mpi mpich]]
# They give the package its name, its folder and its module; add --show to see them.
%global pkg_base_name hello
%global pkg_version 1.0
%global MODULE_VAR HELLO
%global pkg_summary Says hello

Name: %{pkg_name}
Version: %{pkg_version}
Release: 1
Summary: %{pkg_summary}
License: Unknown
Source: %{pkg_base_name}-%{pkg_version}.tar.gz
AutoReqProv: no

%description
%{pkg_summary}

%package %{PACKAGE}
Summary: %{pkg_summary}
AutoReqProv: no
%description %{PACKAGE}
The software itself.

%package %{MODULEFILE}
Summary: The module for %{pkg_base_name}
AutoReqProv: no
%description %{MODULEFILE}
The Lmod modulefile.

%prep
%if %{BUILD_PACKAGE}
%setup -q -n %{pkg_base_name}-%{pkg_version}
%endif

%build
%if %{BUILD_PACKAGE}
# The compiler and the MPI are loaded. Load any other module here.
if [ -x configure ]; then ./configure --prefix=%{INSTALL_DIR}; fi
make %{?_smp_mflags} PREFIX=%{INSTALL_DIR}
%endif

%install
%if %{BUILD_PACKAGE}
make install DESTDIR=%{buildroot} PREFIX=%{INSTALL_DIR}
%endif
%if %{BUILD_MODULEFILE}
%write_modulefile
%endif

%if %{BUILD_PACKAGE}
%files %{PACKAGE}
%{INSTALL_DIR}
%endif

%if %{BUILD_MODULEFILE}
%files %{MODULEFILE}
%{MODULE_DIR}
%endif
