#!/bin/bash
# Sourced at the top of the tree. Lets builds with the same flags, in directories of the same depth,
# share their objects.
export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
