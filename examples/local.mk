## The examples.  Included by Makefile.am.

noinst_PROGRAMS += examples/demo
examples_demo_LDADD = libgleaner.la
examples_demo_LDFLAGS = -no-install

demo: examples/demo
	examples/demo

.PHONY: demo
