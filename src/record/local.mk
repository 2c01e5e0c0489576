## Call stacks and recordings.  Included by Makefile.am.
