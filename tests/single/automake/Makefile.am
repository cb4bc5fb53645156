# A C library that carries ptrkind.h and ptrkind.cpp beside its own sources.
lib_LTLIBRARIES = libcarrier.la
libcarrier_la_SOURCES = carrier.c ptrkind.cpp ptrkind.h
libcarrier_la_CXXFLAGS = -std=c++17

# Automake would link with the C++ compiler, and so add libstdc++.
libcarrier_la_LINK = $(LINK) -rpath $(libdir) -Wl,--no-undefined

check_PROGRAMS = user
user_LDADD = libcarrier.la
TESTS = user
