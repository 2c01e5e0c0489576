## The malloc replacement.  Included by Makefile.am.
