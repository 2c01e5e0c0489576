/* built.h - the strings that make generates; see local.mk. */
#ifndef TOOL_BUILT_H
#define TOOL_BUILT_H

extern const char built_version[];

/* The path from the installed command's folder to that of the libraries. */
extern const char built_library_folder[];

extern const char built_page_html[], built_page_css[], built_page_js[];

#endif
