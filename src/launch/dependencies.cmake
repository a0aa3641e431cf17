# PMIx is loaded only under a launcher that speaks it, so the build needs just its headers.
find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX REQUIRED pmix)
target_include_directories(tern_launch SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
