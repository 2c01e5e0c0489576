## The release, and the tests of what is installed.  Included by Makefile.am.

# Under -flto, GCC would leave bytecode in the archive, where objcopy cannot hide a name.
partial_link = -r -nostdlib \
    $(if $(findstring clang,$(shell $(CC) --version)),,-flinker-output=nolto-rel)

consumer_environment = CC='$(CC)' CXX='$(CXX)' srcdir='$(abs_srcdir)'

installcheck-local:
	$(consumer_environment) $(srcdir)/tests/consumers/use.sh '$(bindir)' '$(libdir)'

check-consumers: dist
	+$(consumer_environment) $(srcdir)/tests/consumers/install.sh \
	    '$(abs_builddir)/$(distdir).tar.gz' 'file://$(abs_srcdir)'

.PHONY: check-consumers

EXTRA_DIST += CHANGELOG.md CONTRIBUTING.md tests/consumers/CMakeLists.txt
