## The gleaner command.  Included by Makefile.am.
