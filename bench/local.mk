## The benchmarks.  Included by Makefile.am.
