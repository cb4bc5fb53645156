/* Built under a vendor's soname, with none of its functions. */
int bare_library_marker;
